//! `ld` and `st`.

use ptxgen_ptx::{Modifier, Opcode};

use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Access, Action, Address, Flow, Manner, Order, Transfer, Usage};
use crate::fault::FaultKind;
use crate::memory::{AccessKind, Object, Space};
use crate::registers::{Slot, Value};
use crate::shape::Scope;
use ptxgen_ptx as ptx;

/// Where a load or store goes.
enum Place {
    /// A parameter of a call, and an offset in it.
    Rows(Vec<Slot>, u64),
    Memory(Space, Address),
    /// The access is known to be at fault.
    Nowhere,
}

impl Decoder<'_> {
    /// Without one it is the GPU.
    pub(super) fn scope(&self) -> Scope {
        let stated = self.mnemonic.find(|word| match word {
            Modifier::Cta => Some(Scope::Block),
            Modifier::Cluster => Some(Scope::Cluster),
            Modifier::Gpu | Modifier::Gl | Modifier::Sys => Some(Scope::Grid),
            _ => None,
        });
        stated.unwrap_or(Scope::Grid)
    }

    /// The ordering that the modifiers state.
    pub(super) fn order(&self) -> Option<Order> {
        let scope = self.scope();
        self.mnemonic.one_of(&[Modifier::Mmio, Modifier::Async]);
        let (acquires, releases) = self.mnemonic.find(|word| match word {
            Modifier::Relaxed | Modifier::Volatile => Some((false, false)),
            Modifier::Acquire => Some((true, false)),
            Modifier::Release => Some((false, true)),
            Modifier::AcqRel | Modifier::Sc => Some((true, true)),
            _ => None,
        })?;
        Some(Order { acquires, releases, is_sequential: self.mnemonic.has(Modifier::Sc), scope })
    }

    fn manner(&self) -> Manner {
        if self.mnemonic.has(Modifier::Volatile) {
            Manner::Volatile
        } else if self.mnemonic.has(Modifier::Nc) || self.mnemonic.opcode == Opcode::Ldu {
            Manner::NonCoherent
        } else if self.mnemonic.opcode == Opcode::Ld && self.order().is_none() && self.unit.is_seed(self.statement) {
            Manner::Seed
        } else {
            Manner::Ordinary
        }
    }

    pub(super) fn load_or_store(&mut self) -> Decoded {
        let ty = self.mnemonic.ty(0)?;
        let is_store = self.mnemonic.opcode == Opcode::St;
        let length = self.mnemonic.vector;
        let order = self.order();
        let (kind, role) = if is_store { (AccessKind::Store, Role::Read) } else { (AccessKind::Load, Role::Write) };
        let bytes = ty.width() / 8 * length;
        let data = self.node(usize::from(is_store))?;
        let place = self.place_of(usize::from(!is_store), bytes)?;
        let elements = self.elements(data, ty.width(), role)?;
        if !(1..=32).contains(&bytes) || elements.len() as u32 != length * ty.width().div_ceil(64) {
            return invalid();
        }
        let manner = self.manner();
        let access = |space, bytes| Access { order, manner, ..Access::plain(space, kind, bytes) };
        let used_bytes = self.unit.used_bytes(self.statement).filter(|_| !is_store).unwrap_or(u32::MAX);
        let usage = Usage { dead_bytes: !used_bytes, has_wide_elements: ty.width() >= 64, ..Usage::default() };
        match place {
            Place::Nowhere => {}
            Place::Rows(rows, offset) if is_store => {
                let words = self.pack(&elements, ty.width());
                self.write_rows(&rows, offset, bytes, &words);
            }
            Place::Rows(rows, offset) => {
                let words = self.read_rows(&rows, offset, bytes);
                self.unpack(&words, &elements, ty);
            }
            // A sink among the elements of a store leaves its part of memory alone.
            Place::Memory(space, address) if is_store && elements.contains(&Value::SINK) => {
                let access = access(space, bytes / length);
                for (index, element) in (0..).zip(elements).filter(|&(_, element)| element != Value::SINK) {
                    let mut address = address;
                    let words = self.pack(&[element], ty.width());
                    address.offset = address.offset.wrapping_add(index * u64::from(access.bytes));
                    self.transfer(Transfer { access, address, words, usage, series: None });
                }
            }
            Place::Memory(space, address) => {
                let words =
                    if is_store { self.pack(&elements, ty.width()) } else { self.landing(&elements, ty.width()) };
                self.transfer(Transfer {
                    access: access(space, bytes),
                    address,
                    words: words.clone(),
                    usage,
                    series: None,
                });
                if !is_store {
                    self.unpack(&words, &elements, ty);
                }
            }
        }
        Ok(())
    }

    fn place_of(&mut self, position: usize, bytes: u32) -> Decoded<Place> {
        let space = self.mnemonic.space();
        let (node, offset) = self.address_parts(self.node(position)?)?;
        let in_rows = self.unit.variable_of(node).filter(|(key, variable)| {
            let is_kernels = self.kernel_parameter(*key).is_some();
            variable.space == ptx::Space::Param && !is_kernels && !self.frame.locals.contains_key(key)
        });
        let Some((key, variable)) = in_rows else {
            return self.address(position, space).map(|(space, address)| Place::Memory(space, address));
        };
        let rows = self.rows(key);
        let size = self.parameter_bytes(variable);
        let parameter = Object::Variable(self.tree().text(variable.name).into());
        if offset >= size.min(4 * rows.len() as u64) {
            self.fail(FaultKind::OutsideParameter { parameter, offset: offset as i64, bytes, size });
        } else if offset % u64::from(bytes.clamp(1, 4)) != 0 {
            self.fail(FaultKind::MisalignedInParameter { parameter, offset: offset as i64, bytes });
        } else {
            self.frame.note_read(rows.iter().copied().skip((offset / 4) as usize).take(8));
            return Ok(Place::Rows(rows, offset));
        }
        Ok(Place::Nowhere)
    }

    pub(crate) fn transfer(&mut self, transfer: Transfer) {
        let uses = [transfer.address.base];
        let words: Vec<_> = transfer.words.iter().map(|&slot| Value::narrow(slot)).collect();
        let is_store = transfer.access.kind == AccessKind::Store;
        self.push(Action::Transfer(Box::new(transfer)), Flow::Uses, &uses, &[]);
        if is_store { self.passes(words) } else { self.gives(words) }
    }
}
