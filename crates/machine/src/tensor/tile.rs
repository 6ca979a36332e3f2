//! Which bytes of a tensor one copy moves, and where they are in shared memory.

use super::map::{BoxShape, RANKS, TensorElement, TensorMap};
use super::{CHUNK_BYTES, Swizzle};
use crate::fault::Field;

/// The operands of an instruction that say what it copies, beside the coordinates.
#[derive(Clone, Copy)]
pub(crate) enum TileMode {
    Tiled,
    /// `.tile::gather4` and `.tile::scatter4`, whose coordinates are a column and four rows.
    FourRows,
    /// With the offsets for W, H and D.
    Im2col([u16; 3]),
    /// `.im2col::w`, or with `has_128_pixels` `.im2col::w::128`.
    Wide {
        halo: u16,
        offset: u16,
        has_128_pixels: bool,
    },
}

/// A run of elements along the first dimension.
#[derive(Clone, Copy)]
struct Row {
    /// That of the tensor's element 0 in this row, unless the row is outside it.
    address: Option<u64>,
    /// The coordinate of its first element.
    first: i64,
}

/// Sixteen bytes of the tile.
pub(crate) struct Chunk {
    /// From the start of the tile, before the swizzle.
    pub(crate) offset: u64,
    /// That of its data in global memory.
    pub(crate) address: u64,
    /// How many bytes of that are within the tensor.
    pub(crate) inside: u32,
}

pub(crate) struct Tile {
    pub(crate) map: TensorMap,
    rows: Vec<Row>,
    /// How many a row has.
    chunks: u64,
    /// The bytes from one row to the next in shared memory.
    pitch: u64,
}

type Point = [i64; RANKS];

/// No shared memory holds more rows, so a larger tile ends in a fault before it gets to them.
const MOST_ROWS: usize = (1 << 18) / CHUNK_BYTES as usize + 1;

impl Tile {
    /// `rank` is that of the instruction.
    pub(crate) fn new(map: TensorMap, rank: usize, mode: TileMode, start: Point) -> Result<Self, Field> {
        if rank != map.rank {
            return Err(Field::Rank);
        }
        let (width, points) = match (map.shape, mode) {
            (BoxShape::Tiled(sizes), TileMode::Tiled) => (sizes[0], tiled(&map, sizes, start)),
            (BoxShape::Tiled([width, 1, ..]), TileMode::FourRows) => {
                (width, start[1..].iter().map(|&row| [start[0], row, 0, 0, 0]).collect())
            }
            (BoxShape::Tiled(_), TileMode::FourRows) => return Err(Field::Box),
            (BoxShape::Im2col { channels, pixels, lower, upper, is_wide: false }, TileMode::Im2col(offsets)) => {
                let window = Window { map: &map, axes: rank - 2, lower, upper };
                let offsets = std::array::from_fn(|axis| offsets[axis].into());
                (channels, window.pixels(start, offsets)?.take(pixels as usize).collect())
            }
            (
                BoxShape::Im2col { channels, pixels, lower, upper, is_wide: true },
                TileMode::Wide { halo, offset, has_128_pixels },
            ) => {
                let window = Window { map: &map, axes: 1, lower, upper };
                let count = if has_128_pixels { 128 } else { pixels as usize };
                let points: Vec<_> =
                    window.pixels(start, [offset.into(), 0, 0])?.take(count + usize::from(halo)).collect();
                let run = if has_128_pixels { 32 } else { count };
                (channels, with_halos(&points, count, run))
            }
            _ => return Err(Field::Mode),
        };
        Self::of_rows(map, width, &points)
    }

    /// Each point is the start of a row of `width` elements.
    fn of_rows(map: TensorMap, width: u32, points: &[Point]) -> Result<Self, Field> {
        let row = |point: &Point| {
            let is_inside = (1..map.rank).all(|axis| (0..map.sizes[axis] as i64).contains(&point[axis]));
            let steps = (1..map.rank).map(|axis| map.strides[axis - 1].wrapping_mul(point[axis] as u64));
            Row { address: is_inside.then(|| steps.fold(map.address, u64::wrapping_add)), first: point[0] }
        };
        let rows: Vec<_> = points.iter().map(row).collect();
        let bits = map.unit_bits();
        if rows.iter().any(|row| row.first * bits as i64 % 128 != 0) {
            return Err(Field::Coordinates);
        }
        let row_bytes = if map.interleave == 0 { u64::from(width) * bits / 8 } else { map.interleave.into() };
        let pitch = match map.swizzle {
            _ if map.interleave != 0 => row_bytes,
            Swizzle::None | Swizzle::Bytes96 => row_bytes,
            swizzle => swizzle.span(),
        };
        Ok(Self { rows, chunks: row_bytes / u64::from(CHUNK_BYTES), pitch, map })
    }

    /// The bytes that a chunk has in global memory. The rest of it is padding.
    pub(crate) fn chunk_bytes(&self) -> u32 {
        match self.map.element {
            TensorElement::B4x16P64 => 8,
            TensorElement::B6x16P32 => 12,
            _ => CHUNK_BYTES,
        }
    }

    /// What the copy counts for at an mbarrier.
    pub(crate) fn bytes(&self) -> u64 {
        self.rows.len() as u64 * self.chunks * u64::from(self.chunk_bytes())
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = Chunk> {
        let chunk_bytes = i64::from(self.chunk_bytes());
        let stored_bits =
            i64::from(if self.map.interleave == 0 { self.map.element.ty().bits } else { 8 * self.map.interleave });
        let row_bytes = self.map.sizes[0] as i64 * stored_bits / 8;
        (0..).zip(&self.rows).flat_map(move |(number, row)| {
            (0..self.chunks).map(move |index| {
                let byte = row.first * stored_bits / 8 + index as i64 * chunk_bytes;
                let inside =
                    if byte < 0 || row.address.is_none() { 0 } else { (row_bytes - byte).clamp(0, chunk_bytes) };
                Chunk {
                    offset: number * self.pitch + index * u64::from(CHUNK_BYTES),
                    address: row.address.unwrap_or(0).wrapping_add(byte as u64),
                    inside: inside as u32,
                }
            })
        })
    }
}

impl TensorMap {
    /// The room in shared memory of a step along the first dimension.
    fn unit_bits(&self) -> u64 {
        if self.interleave == 0 { self.element.shared_bits() } else { 8 * u64::from(self.interleave) }
    }
}

/// The starts of the rows of a box. With an interleave, a row is one step along the first dimension.
fn tiled(map: &TensorMap, sizes: [u32; RANKS], start: Point) -> Vec<Point> {
    let mut points = vec![start];
    for axis in usize::from(map.interleave == 0)..map.rank {
        let steps = (0..i64::from(sizes[axis])).step_by(map.element_strides[axis] as usize);
        let moved = |step: i64, mut point: Point| {
            point[axis] += step;
            point
        };
        points = steps.flat_map(|step| points.iter().map(move |&point| moved(step, point))).take(MOST_ROWS).collect();
    }
    points
}

/// The bounding box of im2col, in which the base of the filter moves.
#[derive(Clone, Copy)]
struct Window<'m> {
    map: &'m TensorMap,
    /// How many of W, H and D it moves along.
    axes: usize,
    lower: [i32; 3],
    upper: [i32; 3],
}

impl Window<'_> {
    fn last(&self, axis: usize) -> i64 {
        self.map.sizes[axis + 1] as i64 - 1 + i64::from(self.upper[axis])
    }

    /// The pixels from one on, without end. After the last of an image comes the first of the next.
    fn pixels(self, start: Point, offsets: [i64; 3]) -> Result<impl Iterator<Item = Point>, Field> {
        if (0..self.axes).any(|axis| start[axis + 1] > self.last(axis)) {
            return Err(Field::Coordinates);
        }
        let next = move |point: &Point| {
            let mut point = *point;
            for axis in 0..self.axes {
                point[axis + 1] += i64::from(self.map.element_strides[axis + 1]);
                if point[axis + 1] <= self.last(axis) {
                    return Some(point);
                }
                point[axis + 1] = self.lower[axis].into();
            }
            point[self.map.rank - 1] += 1;
            Some(point)
        };
        Ok(std::iter::successors(Some(start), next).map(move |mut point| {
            (0..self.axes).for_each(|axis| point[axis + 1] += offsets[axis]);
            point
        }))
    }
}

/// The first `count` pixels, and then the halo of each run of them: the pixels that follow it.
fn with_halos(points: &[Point], count: usize, run: usize) -> Vec<Point> {
    let halos =
        (0..points.len() - count).flat_map(|index| (run..=count).step_by(run).map(move |end| points[end + index]));
    points[..count].iter().copied().chain(halos).collect()
}
