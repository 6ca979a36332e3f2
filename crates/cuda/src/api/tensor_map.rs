//! Encoding tensor maps.

use ptxgen_dropin::c::{In, Out};
use ptxgen_machine::{BoxShape, Swizzle, TensorElement, TensorMap};

use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::lock;

/// A `CUtensorMap`.
type Encoded = [u8; TensorMap::BYTES];

/// In the order of `CUtensorMapDataType`.
const ELEMENTS: [TensorElement; 16] = {
    use TensorElement::*;
    [U8, U16, U32, S32, U64, S64, F16, F32, F64, Bf16, F32Ftz, Tf32, Tf32Ftz, B4x16, B4x16P64, B6x16P32]
};
/// In the order of `CUtensorMapSwizzle`.
const SWIZZLES: [Swizzle; 7] = {
    use Swizzle::*;
    [None, Bytes32, Bytes64, Bytes128, Bytes128Atom32, Bytes128Atom32Flip8, Bytes128Atom64]
};
/// How many of each sm_90 has.
const HOPPER_ELEMENTS: usize = 13;
const HOPPER_SWIZZLES: usize = 4;
const PROMOTIONS: u32 = 4;

/// The arguments that all kinds of map have.
struct Tensor {
    element: u32,
    rank: u32,
    address: u64,
    sizes: In<u64>,
    strides: In<u64>,
    element_strides: In<u32>,
    interleave: u32,
    swizzle: u32,
    promotion: u32,
    fill: u32,
}

/// The first elements of an array of C, and then zeros.
fn padded<T: Copy + Default, const N: usize>(array: In<T>, length: u32) -> Result<[T; N], Code> {
    require(length as usize <= N)?;
    let mut values = [T::default(); N];
    for (index, value) in values.iter_mut().enumerate().take(length as usize) {
        *value = array.at(index)?;
    }
    Ok(values)
}

fn store(to: Out<Encoded>, map: &TensorMap) -> Status {
    require((to.as_ptr() as u64).is_multiple_of(TensorMap::ALIGNMENT))?;
    Ok(to.set(map.encode().map_err(|_| Code::INVALID_VALUE)?)?)
}

impl Tensor {
    fn encode(self, to: Out<Encoded>, shape: BoxShape) -> Status {
        let gpu = lock()?.session.settings.gpu.number();
        if gpu < 90 {
            return Err(Code::NOT_SUPPORTED);
        }
        let (elements, swizzles) = if gpu < 100 {
            (&ELEMENTS[..HOPPER_ELEMENTS], &SWIZZLES[..HOPPER_SWIZZLES])
        } else {
            (&ELEMENTS[..], &SWIZZLES[..])
        };
        require(self.rank > 0 && self.interleave <= 2 && self.promotion < PROMOTIONS && self.fill <= 1)?;
        let map = TensorMap {
            address: self.address,
            element: *elements.get(self.element as usize).ok_or(Code::INVALID_VALUE)?,
            rank: self.rank as usize,
            sizes: padded(self.sizes, self.rank)?,
            strides: padded(self.strides, self.rank - 1)?,
            shape,
            element_strides: padded(self.element_strides, self.rank)?,
            interleave: 16 * self.interleave,
            swizzle: *swizzles.get(self.swizzle as usize).ok_or(Code::INVALID_VALUE)?,
            fills_nan: self.fill == 1,
        };
        store(to, &map)
    }
}

export! {
    fn cuTensorMapEncodeTiled(
        map: Out<Encoded>, element: u32, rank: u32, address: u64, sizes: In<u64>, strides: In<u64>, box_sizes: In<u32>,
        element_strides: In<u32>, interleave: u32, swizzle: u32, promotion: u32, fill: u32,
    ) -> Status {
        let tensor = Tensor { element, rank, address, sizes, strides, element_strides, interleave, swizzle, promotion, fill };
        tensor.encode(map, BoxShape::Tiled(padded(box_sizes, rank)?))
    }

    fn cuTensorMapEncodeIm2col(
        map: Out<Encoded>, element: u32, rank: u32, address: u64, sizes: In<u64>, strides: In<u64>, lower: In<i32>,
        upper: In<i32>, channels: u32, pixels: u32, element_strides: In<u32>, interleave: u32, swizzle: u32,
        promotion: u32, fill: u32,
    ) -> Status {
        let tensor = Tensor { element, rank, address, sizes, strides, element_strides, interleave, swizzle, promotion, fill };
        let axes = rank.saturating_sub(2);
        tensor.encode(map, BoxShape::Im2col { channels, pixels, lower: padded(lower, axes)?, upper: padded(upper, axes)?, is_wide: false })
    }

    /// With `mode` 1, a copy has 128 pixels whatever `pixels` says.
    fn cuTensorMapEncodeIm2colWide(
        map: Out<Encoded>, element: u32, rank: u32, address: u64, sizes: In<u64>, strides: In<u64>, lower: i32, upper: i32,
        channels: u32, pixels: u32, element_strides: In<u32>, interleave: u32, mode: u32, swizzle: u32, promotion: u32,
        fill: u32,
    ) -> Status {
        require(mode <= 1)?;
        let tensor = Tensor { element, rank, address, sizes, strides, element_strides, interleave, swizzle, promotion, fill };
        let pixels = if mode == 1 { 128 } else { pixels };
        tensor.encode(map, BoxShape::Im2col { channels, pixels, lower: [lower, 0, 0], upper: [upper, 0, 0], is_wide: true })
    }

    fn cuTensorMapReplaceAddress(map: Out<Encoded>, address: u64) -> Status {
        let old = TensorMap::decode(&map.as_in().get()?).map_err(|_| Code::INVALID_VALUE)?;
        store(map, &TensorMap { address, ..old })
    }
}
