//! `ld` and `st`.

use crate::diagnostic::Rule;
use crate::diagnostic::text::count;
use crate::machine::decode::operand::{Role, variable_of};
use crate::machine::decode::symbols::variable_name;
use crate::machine::decode::{Decoded, Decoder, odd};
use crate::machine::exec::{Access, AccessKind, Order, Transfer};
use crate::machine::memory::Space;
use crate::machine::registers::{Slot, Value};
use crate::ptx;

/// Where a load or store goes.
enum Place {
    /// A parameter of a call, and an offset in it.
    Rows(Vec<Slot>, u64),
    Memory(Space, crate::machine::exec::Address),
    /// The access is known to be at fault.
    Nowhere,
}

impl Decoder<'_, '_> {
    /// The ordering that the modifiers state. Without a scope it is the GPU's.
    pub(super) fn order(&self) -> Option<Order> {
        let is_far =
            !matches!(self.mnemonic.one_of(&[".cta", ".cluster", ".gpu", ".gl", ".sys"]), Some(".cta" | ".cluster"));
        self.mnemonic.one_of(&[".mmio", ".async"]);
        let (acquires, releases) = self.mnemonic.find(|word| match word {
            ".relaxed" | ".volatile" => Some((false, false)),
            ".acquire" => Some((true, false)),
            ".release" => Some((false, true)),
            ".acq_rel" | ".sc" => Some((true, true)),
            _ => None,
        })?;
        Some(Order { acquires, releases, is_far })
    }

    pub(super) fn load_or_store(&mut self) -> Decoded {
        let (ty, is_store) = (self.mnemonic.ty(0)?, self.mnemonic.opcode == "st");
        let (length, order) = (self.mnemonic.vector(), self.order());
        let (kind, role) = if is_store { (AccessKind::Store, Role::Read) } else { (AccessKind::Load, Role::Write) };
        let (bytes, data) = (ty.width() / 8 * length, self.node(usize::from(is_store))?);
        let (place, elements) = (self.place_of(usize::from(!is_store), bytes)?, self.elements(data, ty.width(), role)?);
        if !(1..=32).contains(&bytes) || elements.len() as u32 != length * ty.width().div_ceil(64) {
            return odd();
        }
        let is_seed = self.seeds.contains(&(self.unit_number, self.statement));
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
                let access = Access { space, kind, bytes: bytes / length, order };
                for (index, element) in (0..).zip(elements).filter(|&(_, element)| element != Value::SINK) {
                    let (mut address, words) = (address, self.pack(&[element], ty.width()));
                    address.offset = address.offset.wrapping_add(index * u64::from(access.bytes));
                    self.transfer(Transfer { access, address, words, is_seed });
                }
            }
            Place::Memory(space, address) => {
                let words =
                    if is_store { self.pack(&elements, ty.width()) } else { self.landing(&elements, ty.width()) };
                self.transfer(Transfer {
                    access: Access { space, kind, bytes, order },
                    address,
                    words: words.clone(),
                    is_seed,
                });
                if !is_store {
                    self.unpack(&words, &elements, ty);
                }
            }
        }
        Ok(())
    }

    fn place_of(&mut self, position: usize, bytes: u32) -> Decoded<Place> {
        let (space, (node, offset)) = (self.mnemonic.space(), self.address_parts(self.node(position)?)?);
        let in_rows = variable_of(self.unit, node).filter(|(key, variable)| {
            let is_kernels = self.function == 0 && self.declaration().parameters.indices().contains(&(key.0 as usize));
            variable.space == ptx::Space::Param && !is_kernels && !self.frame.locals.contains_key(key)
        });
        let Some((key, variable)) = in_rows else {
            return self.address(position, space).map(|(space, address)| Place::Memory(space, address));
        };
        let (rows, size) = (self.rows(key), self.parameter_bytes(self.module(), variable));
        let name = variable_name(self.module().text(variable.name));
        let fact = format!("accesses {} at byte {} of {name}", count(bytes, "byte"), offset as i64);
        if offset >= size.min(4 * rows.len() as u64) {
            self.fail(Rule::OutOfBounds, format!("{fact}, which has {}", count(size, "byte")), "check the offset");
        } else if offset % u64::from(bytes.clamp(1, 4)) != 0 {
            self.fail(Rule::MisalignedAccess, fact, "align the offset to the size of the access");
        } else {
            self.frame.note_read(rows.iter().copied().skip((offset / 4) as usize).take(8));
            return Ok(Place::Rows(rows, offset));
        }
        Ok(Place::Nowhere)
    }

    pub(in crate::machine::decode) fn transfer(&mut self, transfer: Transfer) {
        let (uses, words) = ([transfer.address.base], transfer.words.iter().map(|&slot| Value::narrow(slot)));
        if transfer.access.kind == AccessKind::Store {
            self.effect(&uses, &[], move |executor, mask| executor.store(&transfer, mask));
        } else {
            self.effect(&uses, &words.collect::<Vec<_>>(), move |executor, mask| executor.load(&transfer, mask));
        }
    }
}
