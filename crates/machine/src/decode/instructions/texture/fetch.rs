//! `tex` and `tld4`.

use ptxgen_ptx::tree;
use ptxgen_ptx::{Modifier, Opcode};

use super::Shape;
use crate::decode::instructions::warp::Operands;
use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, Type, invalid};
use crate::exec::{Access, Exchange, Executor, Fallible, Manner};
use crate::fault::Field;
use crate::float::{Format, Rounding};
use crate::memory::{AccessKind, Space, Undefined};
use crate::registers::{Mask, Value, first_lane, lanes};
use crate::texture::{ChannelType, Coordinates, Fetch, Geometry, Level, Sampler, Tap, Texels, TextureObject};

const CHANNELS: usize = 4;
const ALPHA: usize = 3;

/// A channel of a texel, as the bits of an integer or of an `f32`.
type Channel = (u32, Undefined);

struct Instruction {
    shape: Shape,
    handle: Value,
    /// In the independent mode, another object may have it.
    sampler: Option<Value>,
    /// With the layer first.
    coordinates: Vec<Value>,
    are_integers: bool,
    level: Value,
    /// None, or those in x and those in y.
    gradients: Vec<Vec<Value>>,
    offsets: Vec<Value>,
    /// The channel of a `tld4`.
    gathered: Option<usize>,
    ty: Type,
}

/// Reads texels.
struct Reader<'t> {
    texels: &'t Texels,
    sampler: Sampler,
}

impl Reader<'_> {
    fn gives_integers(&self) -> bool {
        self.texels.channel_type.gives_integers(self.sampler.reads_integers)
    }

    /// A channel that the texture lacks is 0.
    fn read(&self, executor: &mut Executor<'_>, lane: usize, tap: Tap) -> Fallible<[Channel; CHANNELS]> {
        let Texels { channel_type, channels, geometry, .. } = *self.texels;
        let mut texel = [Channel::default(); CHANNELS];
        let Some(address) = tap.address else {
            for (channel, bits) in texel.iter_mut().zip(self.sampler.border).take(channels as usize) {
                channel.0 = if geometry == Geometry::Linear { 0 } else { bits };
            }
            return Ok(texel);
        };
        let load = Access {
            manner: Manner::NonCoherent,
            ..Access::plain(Space::Global, AccessKind::Load, self.texels.texel_bytes())
        };
        let words = executor.read(lane, address, load)?;
        for (index, channel) in texel.iter_mut().enumerate().take(channels as usize) {
            let (bits, undefined) = words.part(index as u32 * channel_type.bytes(), channel_type.bytes()).bits();
            let value = match channel_type {
                ChannelType::F32 => bits as u32,
                _ if self.gives_integers() => channel_type.ty().integer(bits) as u32,
                ChannelType::U8 if self.sampler.is_srgb && index != ALPHA => {
                    from_srgb(channel_type.number(bits)).to_bits()
                }
                _ => (channel_type.number(bits) as f32).to_bits(),
            };
            *channel = (value, undefined.field(0, channel_type.ty().mask()).spread_over(u32::MAX.into()));
        }
        Ok(texel)
    }

    fn blend(&self, executor: &mut Executor<'_>, lane: usize, taps: &[Tap]) -> Fallible<[Channel; CHANNELS]> {
        if taps.len() == 1 || self.gives_integers() {
            return self.read(executor, lane, taps[0]);
        }
        let mut sums = [(0.0, Undefined::default()); CHANNELS];
        for &tap in taps {
            for (sum, (bits, undefined)) in sums.iter_mut().zip(self.read(executor, lane, tap)?) {
                *sum = (sum.0 + tap.weight * f64::from(f32::from_bits(bits)), sum.1.or(undefined));
            }
        }
        Ok(sums.map(|(sum, undefined)| (Format::F32.encode(sum, Rounding::NearestEven) as u32, undefined)))
    }
}

fn from_srgb(value: f64) -> f32 {
    (if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }) as f32
}

impl Instruction {
    fn values(&self) -> Vec<Value> {
        let lists = self.gradients.iter().chain([&self.coordinates, &self.offsets]);
        lists.flatten().copied().chain([self.handle, self.level]).chain(self.sampler).collect()
    }

    fn fetch(&self, executor: &Executor<'_>, lane: usize) -> Fetch {
        let axes = self.shape.axes;
        let words = |values: &[Value]| {
            [0, 1, 2].map(|axis| {
                values.get(axis).filter(|_| axis < axes).map_or(0, |&value| executor.get(value, lane) as u32)
            })
        };
        let floats = |values: &[Value]| words(values).map(f32::from_bits);
        let integers = |values: &[Value]| words(values).map(|word| word as i32);
        let (layer, place) = self.coordinates.split_at(self.shape.is_layered.into());
        Fetch {
            axes,
            coordinates: if self.are_integers {
                Coordinates::Integers(integers(place))
            } else {
                Coordinates::Floats(floats(place))
            },
            layer: words(layer)[0],
            // An offset has four bits.
            offsets: integers(&self.offsets).map(|offset| offset << 28 >> 28),
            level: match &self.gradients[..] {
                [x, y] => Level::Gradients([floats(x), floats(y)]),
                _ if self.are_integers => Level::Given(integers(&[self.level])[0] as f32),
                _ => Level::Given(floats(&[self.level])[0]),
            },
            gathers: self.gathered.is_some(),
        }
    }

    fn serve(
        &self,
        executor: &mut Executor<'_>,
        exchange: &mut Exchange,
        object: &TextureObject,
        mask: Mask,
    ) -> Fallible {
        if !self.shape.fits(object.texels.geometry) {
            let lane = first_lane(mask);
            return Err(executor.bad_texture(lane, executor.get(self.handle, lane), false, Field::Shape));
        }
        let mut serve = |executor: &mut Executor<'_>, other: &TextureObject, mask| {
            let reader = Reader { texels: &object.texels, sampler: other.sampler.unwrap_or_default() };
            let mut taps = Vec::new();
            lanes(mask).try_for_each(|lane| self.serve_lane(executor, exchange, &reader, lane, &mut taps))
        };
        match self.sampler {
            Some(sampler) => executor.for_each_texture(sampler, mask, false, &mut serve),
            None => serve(executor, object, mask),
        }
    }

    /// The last output says that the texels are resident.
    fn serve_lane(
        &self,
        executor: &mut Executor<'_>,
        exchange: &mut Exchange,
        reader: &Reader<'_>,
        lane: usize,
        taps: &mut Vec<Tap>,
    ) -> Fallible {
        taps.clear();
        self.fetch(executor, lane).taps(reader.texels, &reader.sampler, taps);
        let mut channels = [Channel::default(); CHANNELS];
        match self.gathered {
            Some(channel) => {
                for (result, &tap) in channels.iter_mut().zip(&*taps) {
                    *result = reader.read(executor, lane, tap)?[channel];
                }
            }
            None => channels = reader.blend(executor, lane, taps)?,
        }
        for (output, channels) in channels.chunks(self.ty.count as usize).enumerate() {
            let bits = self.ty.pack(|index| match (self.ty.format(), channels[index as usize].0) {
                (Some(Format::F16), bits) => Format::F16.encode(f32::from_bits(bits).into(), Rounding::NearestEven),
                (_, bits) => bits.into(),
            });
            let undefined = channels
                .iter()
                .zip([0, self.ty.bits])
                .map(|(channel, shift)| channel.1.field(0, self.ty.mask()).shifted_left(shift));
            exchange.outputs[output][lane] = bits;
            exchange.undefined_outputs.add(output, lane, undefined.fold(Undefined::default(), Undefined::or));
        }
        exchange.outputs[CHANNELS / self.ty.count as usize][lane] = 1;
        Ok(())
    }
}

impl Decoder<'_> {
    /// An object of CUDA's compares with no depth, so that operand has no effect.
    pub(in crate::decode::instructions) fn texture_fetch(&mut self) -> Decoded {
        let shape = self.texture_shape()?;
        let channel = self.mnemonic.find(|modifier| {
            [Modifier::R, Modifier::G, Modifier::B, Modifier::A].iter().position(|&each| each == modifier)
        });
        let ty = self.mnemonic.ty(0)?;
        let (handle, sampler, coordinates) = match self.unit.parts(self.node(1)?).collect::<Vec<_>>()[..] {
            [handle, coordinates] => (handle, None, coordinates),
            [handle, sampler, coordinates] => (handle, Some(sampler), coordinates),
            _ => return invalid(),
        };
        let mut rest = Vec::new();
        for position in 2..self.operands.len() {
            let node = self.node(position)?;
            let values = self.elements(node, 32, Role::Read)?;
            rest.push((self.unit.shape(node) == Some(tree::Shape::Braces) || values.len() > 1, values));
        }
        let mut rest = rest.into_iter();
        let mode = self.mnemonic.one_of(&[Modifier::Base, Modifier::Level, Modifier::Grad]);
        let level = if mode == Some(Modifier::Level) {
            rest.next().and_then(|(_, values)| values.first().copied())
        } else {
            None
        };
        let gradients =
            rest.by_ref().take(if mode == Some(Modifier::Grad) { 2 } else { 0 }).map(|(_, values)| values).collect();
        let first = self.node(0)?;
        let has_predicate = self.unit.shape(first) == Some(tree::Shape::Pair);
        let instruction = Instruction {
            shape,
            handle: self.value(handle, 64)?,
            sampler: sampler.map(|sampler| self.value(sampler, 64)).transpose()?,
            coordinates: self.elements(coordinates, 32, Role::Read)?,
            are_integers: self.mnemonic.ty(1)?.format().is_none(),
            level: level.unwrap_or(Value::ZERO),
            gradients,
            offsets: rest.find(|&(is_vector, _)| is_vector).map_or_else(Vec::new, |(_, values)| values),
            gathered: channel.filter(|_| self.mnemonic.opcode == Opcode::Tld4),
            ty,
        };
        let mut outputs =
            self.elements(if has_predicate { self.part(first, 0)? } else { first }, ty.width(), Role::Write)?;
        outputs.resize(CHANNELS / ty.count as usize, Value::SINK);
        outputs.push(if has_predicate { self.target(self.part(first, 1)?)? } else { Value::SINK });
        let inputs = instruction.values();
        self.of_own_lanes(Operands { outputs, used_inputs: inputs.len(), inputs }, move |executor, exchange| {
            executor.for_each_texture(instruction.handle, exchange.lanes, false, |executor, object, lanes| {
                instruction.serve(executor, exchange, object, lanes)
            })
        });
        Ok(())
    }
}
