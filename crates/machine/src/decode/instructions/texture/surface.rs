//! `suld`, `sust` and `sured`.

use ptxgen_ptx::{Modifier, Opcode};

use super::Shape;
use crate::decode::instructions::atomic::Reduction;
use crate::decode::instructions::warp::Operands;
use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, Type, invalid};
use crate::exec::{Access, Exchange, Executor, Fallible, Words};
use crate::fault::{FaultKind, Field};
use crate::memory::{AccessKind, Space};
use crate::registers::{Value, lanes};
use crate::texture::{Geometry, Texels};

/// The first inputs are the handle, then the layer if there is one, and then the other coordinates.
struct Instruction {
    opcode: Opcode,
    shape: Shape,
    /// Whether x counts texels and not bytes, and values are converted to their type.
    is_formatted: bool,
    /// `.trap`, `.clamp` or `.zero`.
    edge: Modifier,
    ty: Type,
    count: usize,
    operation: Option<Modifier>,
}

impl Instruction {
    fn used_inputs(&self) -> usize {
        1 + usize::from(self.shape.is_layered) + self.shape.axes
    }

    /// That of a lane's access of so many bytes, unless it is dropped.
    fn address(
        &self,
        executor: &Executor<'_>,
        exchange: &Exchange,
        lane: usize,
        texels: &Texels,
        bytes: u32,
    ) -> Fallible<Option<u64>> {
        let given: Vec<_> =
            exchange.inputs[1..self.used_inputs()].iter().map(|input| i64::from(input[lane] as i32)).collect();
        let (layer, place) = given.split_at(self.shape.is_layered.into());
        let coordinate = |axis: usize| place.get(axis).copied().unwrap_or(0);
        let unit = if self.is_formatted { texels.texel_bytes().into() } else { 1 };
        let coordinates = [coordinate(0) * unit, coordinate(1), layer.first().copied().unwrap_or(coordinate(2))];
        let [width, height, depth] = texels.extents().map(i64::from);
        let sizes = [width * i64::from(texels.texel_bytes()), height, depth];
        let lasts = [(sizes[0] / i64::from(bytes) - 1) * i64::from(bytes), height - 1, depth - 1];
        let nearest @ [x, y, z] = [0, 1, 2].map(|axis| coordinates[axis].min(lasts[axis]).max(0));
        let is_misaligned = coordinates[0] % i64::from(bytes) != 0;
        let is_outside = nearest != coordinates || lasts[0] < 0;
        if is_misaligned || (is_outside && self.edge == Modifier::Trap) {
            return Err(executor.fault(lane, FaultKind::BadSurfaceAccess { coordinates, sizes, bytes, is_misaligned }));
        }
        Ok((!is_outside || (self.edge == Modifier::Clamp && lasts[0] >= 0))
            .then(|| texels.address_of(x as u64, y as u32, z as u32)))
    }

    /// What a lane stores.
    fn data(&self, exchange: &Exchange, lane: usize, texels: &Texels) -> Words {
        let converts = self.is_formatted && self.opcode == Opcode::Sust;
        let (bytes, count) = if converts {
            (texels.channel_type.bytes(), self.count.min(texels.channels as usize))
        } else {
            (self.ty.bits / 8, self.count)
        };
        let mut words = Words::default();
        for (offset, input) in (0..).step_by(bytes as usize).zip(self.used_inputs()..).take(count) {
            let bits = exchange.inputs[input][lane];
            let bits = if converts { texels.channel_type.converted(bits as u32) } else { bits };
            words.replace(offset, bytes, &Words::of(bits, exchange.undefined_inputs.get(input, lane)));
        }
        words
    }

    fn serve(&self, executor: &mut Executor<'_>, exchange: &mut Exchange, lane: usize, texels: &Texels) -> Fallible {
        // The faces of a cube are layers to a surface.
        if self.shape.is_layered == matches!(texels.geometry, Geometry::Plain | Geometry::Linear) {
            return Err(executor.bad_texture(lane, exchange.inputs[0][lane], true, Field::Shape));
        }
        let element = self.ty.bits / 8;
        let bytes = if self.is_formatted && self.opcode == Opcode::Sust {
            texels.texel_bytes()
        } else {
            element * self.count as u32
        };
        let Some(address) = self.address(executor, exchange, lane, texels, bytes)? else { return Ok(()) };
        if self.opcode == Opcode::Suld {
            let words = executor.read(lane, address, Access::plain(Space::Global, AccessKind::Load, bytes))?;
            for index in 0..self.count {
                let (bits, undefined) = words.part(index as u32 * element, element).bits();
                exchange.outputs[index][lane] = bits & self.ty.mask();
                exchange.undefined_outputs.add(index, lane, undefined.field(0, self.ty.mask()));
            }
            return Ok(());
        }
        let ty = if self.is_formatted && texels.channel_type.ty().is_signed() {
            Type { class: texels.channel_type.ty().class, ..self.ty }
        } else {
            self.ty
        };
        let reduction = self.operation.and_then(|operation| Reduction::new(operation, ty, false));
        let store = Access::plain(Space::Global, AccessKind::Store, bytes);
        executor.deliver(lane, address, store, &self.data(exchange, lane, texels), reduction)
    }
}

impl Decoder<'_> {
    pub(in crate::decode::instructions) fn surface_access(&mut self) -> Decoded {
        let opcode = self.mnemonic.opcode;
        let is_load = opcode == Opcode::Suld;
        let ty = self.mnemonic.ty(0)?;
        let values =
            self.elements(self.node(usize::from(!is_load))?, ty.bits, if is_load { Role::Write } else { Role::Read })?;
        let instruction = Instruction {
            opcode,
            shape: self.texture_shape()?,
            is_formatted: self.mnemonic.one_of(&[Modifier::B, Modifier::P]) == Some(Modifier::P),
            edge: self.mnemonic.one_of(&[Modifier::Trap, Modifier::Clamp, Modifier::Zero]).unwrap_or(Modifier::Trap),
            ty,
            count: values.len(),
            operation: self.reduction_operation(),
        };
        let place = self.node(usize::from(is_load))?;
        let handle = self.value(self.part(place, 0)?, 64)?;
        let mut inputs = vec![handle];
        inputs.extend(self.elements(self.part(place, 1)?, 32, Role::Read)?);
        let used_inputs = instruction.used_inputs();
        inputs.resize(used_inputs, Value::ZERO);
        if ty.bits as usize * values.len() > 128 {
            return invalid();
        }
        let outputs = if is_load {
            values
        } else {
            inputs.extend(values);
            Vec::new()
        };
        self.of_own_lanes(Operands { outputs, inputs, used_inputs }, move |executor, exchange| {
            executor.for_each_texture(handle, exchange.lanes, true, |executor, object, mask| {
                lanes(mask).try_for_each(|lane| instruction.serve(executor, exchange, lane, &object.texels))
            })
        });
        Ok(())
    }
}
