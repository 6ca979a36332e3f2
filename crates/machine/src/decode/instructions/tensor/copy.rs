//! `cp.async.bulk.tensor` and `cp.reduce.async.bulk.tensor`.

use std::rc::Rc;

use ptxgen_ptx::Modifier;

use crate::decode::instructions::atomic::Reduction;
use crate::decode::instructions::validity::{Sentinel, ValidityCheck};
use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Access, Agent, Completion, Executor, Fallible, Manner, Words};
use crate::fault::{Descriptor, Field};
use crate::float::{Format, Rounding};
use crate::memory::{AccessKind, Space, in_block, rank_of};
use crate::registers::{Mask, Value, lanes};
use crate::tensor::{CHUNK_BYTES, Chunk, TensorElement, TensorMap, Tile, TileMode};

/// What a load gives outside a tensor whose map asks for NaN, in each 16 bits.
pub(in crate::decode::instructions) const OOB_NAN: u64 = 0x7ff7;

/// One tensor copy of one lane.
#[derive(Clone)]
struct TileCopy {
    lane: usize,
    tile: Rc<Tile>,
    space: Space,
    /// That of the tile in shared memory.
    address: u64,
}

fn bulk(agent: Agent, space: Space, kind: AccessKind, bytes: u32) -> Access {
    Access { agent, manner: Manner::Bulk, ..Access::plain(space, kind, bytes) }
}

/// The offsets and the sizes of the aligned accesses that make up some bytes from an address on.
fn pieces(address: u64, bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    let size = 1 << (address as u32 | bytes | CHUNK_BYTES).trailing_zeros();
    (0..bytes).step_by(size as usize).map(move |offset| (offset, size))
}

impl TileCopy {
    fn shared_address(&self, chunk: &Chunk) -> u64 {
        self.tile.map.swizzle.apply(self.address.wrapping_add(chunk.offset), 0)
    }

    fn flipped(&self, mut words: Words, address: u64) -> Words {
        if self.tile.map.swizzle.flips(address) {
            words.data[..4].rotate_left(2);
            words.undefined[..4].rotate_left(2);
        }
        words
    }

    fn load(&self, executor: &mut Executor<'_>, agent: Agent, check: Option<ValidityCheck>) -> Fallible {
        let map = &self.tile.map;
        let fill = Words::defined([if map.fills_nan { OOB_NAN as u32 * 0x1_0001 } else { 0 }; 8]);
        for chunk in self.tile.chunks() {
            let mut words = fill;
            for (offset, bytes) in pieces(chunk.address, chunk.inside) {
                let load = bulk(agent, Space::Global, AccessKind::Load, bytes);
                let mut piece = executor.read(self.lane, chunk.address.wrapping_add(offset.into()), load)?;
                if matches!(map.element, TensorElement::Tf32 | TensorElement::Tf32Ftz) {
                    piece.data = piece.data.map(|word| to_tf32(word, map.element == TensorElement::Tf32Ftz));
                }
                words.replace(offset, bytes, &piece);
            }
            check.map_or(Ok(()), |check| check.inspect(executor, self.lane, &words, chunk.inside))?;
            let address = self.shared_address(&chunk);
            let words = self.flipped(words, address);
            for (offset, bytes) in pieces(address, self.tile.chunk_bytes()) {
                let store = bulk(agent, self.space, AccessKind::Store, bytes);
                executor.write(self.lane, address + u64::from(offset), store, &words.part(offset, bytes))?;
            }
        }
        Ok(())
    }

    fn store(&self, executor: &mut Executor<'_>, agent: Agent, reduction: Option<Reduction>) -> Fallible {
        for chunk in self.tile.chunks().filter(|chunk| chunk.inside > 0) {
            let address = self.shared_address(&chunk);
            let words = executor.read(self.lane, address, bulk(agent, self.space, AccessKind::Load, CHUNK_BYTES))?;
            let mut words = self.flipped(words, address);
            if self.tile.map.element == TensorElement::B6x16P32 {
                words = words.repacked(8, 6, |bits| bits);
            }
            for (offset, bytes) in pieces(chunk.address, chunk.inside) {
                let store = bulk(agent, Space::Global, AccessKind::Store, bytes);
                executor.deliver(
                    self.lane,
                    chunk.address.wrapping_add(offset.into()),
                    store,
                    &words.part(offset, bytes),
                    reduction,
                )?;
            }
        }
        Ok(())
    }
}

fn to_tf32(word: u32, flushes: bool) -> u32 {
    let bits = if flushes { Format::F32.flush(word.into()) } else { word.into() };
    (Format::TF32.encode(Format::F32.decode(bits), Rounding::NearestEven) << 13) as u32
}

/// The operands that replace parts of a map. Each may be missing.
struct Overrides {
    address: Option<Value>,
    sizes: Vec<Value>,
    /// The low 32 bits of each stride, in units of 16 bytes.
    strides: Vec<Value>,
    /// Four more bits for each.
    upper_strides: Option<Value>,
}

impl Overrides {
    fn values(&self) -> impl Iterator<Item = Value> {
        self.sizes.iter().chain(&self.strides).copied().chain(self.address).chain(self.upper_strides)
    }

    fn apply(&self, mut map: TensorMap, get: impl Fn(Value) -> u64) -> Result<TensorMap, Field> {
        let Some(address) = self.address else { return Ok(map) };
        map.address = get(address);
        for (size, &value) in map.sizes.iter_mut().zip(&self.sizes) {
            *size = get(value) & 0xff;
        }
        let upper = self.upper_strides.map_or(0, &get);
        for (index, (stride, &value)) in map.strides.iter_mut().zip(&self.strides).enumerate() {
            *stride = (get(value) & 0xffff_ffff | (upper >> (4 * index) & 0xf) << 32) << 4;
        }
        map.validate().map(|()| map)
    }
}

/// The operands that say which part of which tensor is copied.
struct TileOperands {
    map: Value,
    overrides: Overrides,
    rank: usize,
    coordinates: Vec<Value>,
    mode: Option<Modifier>,
    offsets: Vec<Value>,
}

impl TileOperands {
    fn values(&self) -> impl Iterator<Item = Value> {
        self.coordinates.iter().chain(&self.offsets).copied().chain([self.map]).chain(self.overrides.values())
    }

    fn tile(&self, executor: &mut Executor<'_>, lane: usize) -> Fallible<Rc<Tile>> {
        let number = |values: &[Value], index: usize| values.get(index).map_or(0, |&value| executor.get(value, lane));
        let start = std::array::from_fn(|index| (number(&self.coordinates, index) as i32).into());
        let offsets @ [halo, offset, _] = std::array::from_fn(|index| number(&self.offsets, index) as u16);
        let mode = match self.mode {
            Some(Modifier::TileGather4 | Modifier::TileScatter4) => TileMode::FourRows,
            Some(Modifier::Im2col | Modifier::Im2colNoOffs) => TileMode::Im2col(offsets),
            Some(Modifier::Im2colW | Modifier::Im2colNoOffsW) => TileMode::Wide { halo, offset, has_128_pixels: false },
            Some(Modifier::Im2colW128) => TileMode::Wide { halo, offset, has_128_pixels: true },
            _ => TileMode::Tiled,
        };
        let map = executor.tensor_map(lane, executor.get(self.map, lane))?;
        let tile = (self.overrides.apply(map, |value| executor.get(value, lane)))
            .and_then(|map| Tile::new(map, self.rank, mode, start))
            .map_err(|field| executor.bad_descriptor(lane, Descriptor::TensorMap, field))?;
        executor.count_work(tile.bytes(), lane)?;
        Ok(Rc::new(tile))
    }
}

/// A copy into shared memory.
struct Load {
    operands: TileOperands,
    space: Space,
    to: Value,
    mbarrier: Value,
    /// The mask of a multicast.
    blocks: Option<Value>,
    /// With `.cta_group::2`, each block of a pair signals the one that the mbarrier's address chooses.
    is_for_pairs: bool,
    sentinel: Option<Sentinel>,
}

impl Load {
    fn issue(&self, executor: &mut Executor<'_>, lane: usize) -> Fallible {
        let tile = self.operands.tile(executor, lane)?;
        let [to, mbarrier] = [self.to, self.mbarrier].map(|value| executor.get(value, lane));
        executor.require_tensor_alignment(lane, self.space, to, false)?;
        let chosen = rank_of(mbarrier).unwrap_or(executor.warp.rank.into());
        let blocks = self.blocks.map(|blocks| executor.get(blocks, lane) as Mask);
        for rank in lanes(blocks.unwrap_or(1)).map(|rank| rank as u64) {
            let signalled = if self.is_for_pairs { rank & !1 | chosen & 1 } else { rank };
            let [address, mbarrier] =
                if blocks.is_some() { [in_block(to, rank), in_block(mbarrier, signalled)] } else { [to, mbarrier] };
            let copy = TileCopy { lane, tile: tile.clone(), space: self.space, address };
            let completion = Completion { space: Space::Cluster, mbarrier, bytes: tile.bytes() };
            let check = self.sentinel.map(|sentinel| ValidityCheck { sentinel, space: Space::Cluster, mbarrier });
            executor.issue(lane, Some(completion), move |executor, agent| copy.load(executor, agent, check))?;
        }
        Ok(())
    }
}

/// A copy from shared memory.
struct Store {
    operands: TileOperands,
    from: Value,
    operation: Option<Modifier>,
}

impl Store {
    fn issue(&self, executor: &mut Executor<'_>, lane: usize) -> Fallible {
        let tile = self.operands.tile(executor, lane)?;
        let refuse = |field| executor.bad_descriptor(lane, Descriptor::TensorMap, field);
        if self.operands.coordinates.iter().any(|&value| (executor.get(value, lane) as i32) < 0) {
            return Err(refuse(Field::Coordinates));
        }
        let element = tile.map.element;
        if element == TensorElement::B4x16P64 {
            return Err(refuse(Field::Types));
        }
        let reduction = self
            .operation
            .map(|operation| reduction(operation, element).ok_or_else(|| refuse(Field::Types)))
            .transpose()?;
        let address = executor.get(self.from, lane);
        executor.require_tensor_alignment(lane, Space::Shared, address, false)?;
        let copy = TileCopy { lane, tile, space: Space::Shared, address };
        executor.issue(lane, None, move |executor, agent| copy.store(executor, agent, reduction))
    }
}

/// `None` if the operation does not take the type.
fn reduction(operation: Modifier, element: TensorElement) -> Option<Reduction> {
    use TensorElement::{Bf16, F16, F32Ftz, S32, S64, Tf32Ftz, U32, U64};
    let ty = element.ty();
    let is_valid = match operation {
        Modifier::Add => ty.format().is_some() || matches!(element, U32 | S32 | U64),
        Modifier::Min | Modifier::Max => matches!(element, U32 | S32 | U64 | S64 | F16 | Bf16),
        Modifier::Inc | Modifier::Dec => element == U32,
        _ => matches!(element, U32 | S32 | U64 | S64),
    };
    Reduction::new(operation, ty, matches!(element, F32Ftz | Tf32Ftz)).filter(|_| is_valid)
}

impl Decoder<'_> {
    pub(in crate::decode::instructions) fn tensor_copy(&mut self) -> Decoded {
        let [space, _] = self.mnemonic.spaces()[..] else { return invalid() };
        self.mnemonic.one_of(&[Modifier::MbarrierCompleteTxBytes, Modifier::BulkGroup, Modifier::Reduce]);
        if space == Space::Global {
            let from = self.pointer(1, Space::Shared)?.1;
            let store = Store { operands: self.tile_operands(0)?, from, operation: self.reduction_operation() };
            let uses: Vec<_> = store.operands.values().chain([from]).collect();
            self.effect(&uses, &[], move |executor, mask| lanes(mask).try_for_each(|lane| store.issue(executor, lane)));
            return Ok(());
        }
        let operands = self.tile_operands(1)?;
        let load = Load {
            space,
            to: self.pointer(0, space)?.1,
            mbarrier: self.pointer(2, space)?.1,
            blocks: self.multicast_mask(3 + usize::from(!operands.offsets.is_empty()))?,
            is_for_pairs: self.block_group() == 2,
            sentinel: self.sentinel(),
            operands,
        };
        let uses: Vec<_> = load.operands.values().chain([load.to, load.mbarrier]).chain(load.blocks).collect();
        self.effect(&uses, &[], move |executor, mask| lanes(mask).try_for_each(|lane| load.issue(executor, lane)));
        Ok(())
    }

    /// The map and the coordinates are at this position.
    fn tile_operands(&mut self, position: usize) -> Decoded<TileOperands> {
        use Modifier::*;
        let rank =
            self.mnemonic.find(|modifier| [Dim1, Dim2, Dim3, Dim4, Dim5].iter().position(|&each| each == modifier));
        let mode = self.mnemonic.one_of(&[
            Tile,
            TileGather4,
            TileScatter4,
            Im2col,
            Im2colNoOffs,
            Im2colNoOffsW,
            Im2colW,
            Im2colW128,
        ]);
        let parts: Vec<_> = self.unit.parts(self.node(position)?).collect();
        let (Some(rank), &[map, ref replacing @ .., coordinates]) = (rank, &parts[..]) else { return invalid() };
        self.mnemonic.one_of(&[OverrideAddress, OverrideSize, OverrideSizesAndStrides]);
        let mut list = |index: usize, bits| {
            replacing.get(index).map_or(Ok(Vec::new()), |&node| self.elements(node, bits, Role::Read))
        };
        let overrides = Overrides {
            sizes: list(1, 16)?,
            strides: list(2, 32)?,
            address: replacing.first().map(|&node| self.value(node, 64)).transpose()?,
            upper_strides: replacing.get(3).map(|&node| self.value(node, 16)).transpose()?,
        };
        let has_offsets = matches!(mode, Some(Im2col | Im2colW | Im2colW128));
        Ok(TileOperands {
            map: self.value(map, 64)?,
            overrides,
            rank: rank + 1,
            coordinates: self.elements(coordinates, 32, Role::Read)?,
            mode,
            offsets: if has_offsets { self.elements(self.node(3)?, 16, Role::Read)? } else { Vec::new() },
        })
    }
}
