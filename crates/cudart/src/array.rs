//! Arrays, which are the driver's.

use ptxgen_dropin::c::{In, Out};
use ptxgen_dropin::texture::ArrayDescriptor;

use crate::channel::ChannelFormat;
use crate::driver::query;
use crate::error::Result;
use crate::types::{Array, Extent, Handle};

driver_functions! {
    fn cuArray3DCreate_v2(array: Out<Array>, descriptor: &ArrayDescriptor);
    fn cuMipmappedArrayCreate(array: Out<Array>, descriptor: &ArrayDescriptor, levels: u32);
    fn cuArray3DGetDescriptor_v2(descriptor: &mut ArrayDescriptor, array: Array);
    fn cuArrayDestroy(array: Array);
    fn cuMipmappedArrayDestroy(array: Array);
}

pub(crate) struct ArrayInfo {
    pub(crate) format: ChannelFormat,
    /// In texels.
    pub(crate) extent: Extent,
    flags: u32,
}

pub(crate) fn info(array: Array) -> Result<ArrayInfo> {
    let descriptor = query(|descriptor| cuArray3DGetDescriptor_v2(descriptor, array))?;
    let [width, height, depth] = descriptor.sizes.map(|size| size as usize);
    let format = ChannelFormat::of_driver(descriptor.format, descriptor.channels);
    Ok(ArrayInfo { format, extent: Extent { width, height, depth }, flags: descriptor.flags })
}

/// The flags have the driver's values.
fn descriptor(format: In<ChannelFormat>, extent: Extent, flags: u32) -> Result<ArrayDescriptor> {
    let (format, channels) = format.get()?.for_driver()?;
    let sizes = [extent.width, extent.height, extent.depth].map(|size| size as u64);
    Ok(ArrayDescriptor { sizes, format, channels, flags })
}

exports!(
    fn cudaMallocArray(
        array: Out<Array>,
        format: In<ChannelFormat>,
        width: usize,
        height: usize,
        flags: u32,
    ) -> Result {
        cuArray3DCreate_v2(array, &descriptor(format, Extent { width, height, depth: 0 }, flags)?)
    }

    fn cudaMalloc3DArray(array: Out<Array>, format: In<ChannelFormat>, extent: Extent, flags: u32) -> Result {
        cuArray3DCreate_v2(array, &descriptor(format, extent, flags)?)
    }

    fn cudaMallocMipmappedArray(
        array: Out<Array>,
        format: In<ChannelFormat>,
        extent: Extent,
        levels: u32,
        flags: u32,
    ) -> Result {
        cuMipmappedArrayCreate(array, &descriptor(format, extent, flags)?, levels)
    }

    fn cudaFreeArray(array: Array) -> Result {
        if array == Handle::NULL { Ok(()) } else { cuArrayDestroy(array) }
    }

    fn cudaFreeMipmappedArray(array: Array) -> Result {
        if array == Handle::NULL { Ok(()) } else { cuMipmappedArrayDestroy(array) }
    }

    fn cudaArrayGetInfo(format: Out<ChannelFormat>, extent: Out<Extent>, flags: Out<u32>, array: Array) -> Result {
        let info = info(array)?;
        format.offer(info.format);
        extent.offer(info.extent);
        flags.offer(info.flags);
        Ok(())
    }

    fn cudaGetChannelDesc(format: Out<ChannelFormat>, array: Array) -> Result {
        Ok(format.set(info(array)?.format)?)
    }
);

forwards!(
    fn cudaGetMipmappedArrayLevel(level: Out<Array>, array: Array, number: u32) => cuMipmappedArrayGetLevel;
);
