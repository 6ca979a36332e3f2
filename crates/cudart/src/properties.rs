//! `cudaGetDeviceProperties`. After a common head, `cudaDeviceProp` is a row of device attributes that differs between
//! the releases, so one table describes both layouts.

use std::ffi::c_int;

use ptxgen_dropin::c::Out;

use self::Value::{Int, Ints, Size};
use crate::context::check_device;
use crate::driver::{query, query_attribute};
use crate::error::Result;
use crate::types::Device;

driver_functions! {
    fn cuDeviceGetName(name: &mut [u8; NAME_BYTES], room: c_int, device: Device);
    fn cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: Device);
    fn cuDeviceTotalMem_v2(bytes: &mut usize, device: Device);
    fn cuDeviceGetAttribute(value: &mut c_int, attribute: Attribute, device: Device);
}

exports_without_context!(
    fn cudaGetDeviceProperties(properties: Out<u8>, device: Device) -> Result {
        Ok(properties.set_all(&describe(device, Release::Cuda13)?)?)
    }

    fn cudaGetDeviceProperties_v2(properties: Out<u8>, device: Device) -> Result {
        Ok(properties.set_all(&describe(device, Release::Cuda12)?)?)
    }
);

/// A `CUdevice_attribute`.
pub(crate) type Attribute = c_int;

pub(crate) fn attribute(attribute: Attribute, device: Device) -> Result<c_int> {
    query_attribute(|value| cuDeviceGetAttribute(value, attribute, device))
}

const NAME_BYTES: usize = 256;

/// Between `uuid` and this offset lie `luid` and `luidDeviceNodeMask`, which only Windows fills.
const TOTAL_MEMORY_OFFSET: usize = 288;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Release {
    Cuda12,
    Cuda13,
}

impl Release {
    /// The length of the array `reserved`, which ends the struct.
    fn reserved_ints(self) -> usize {
        match self {
            Self::Cuda12 => 63,
            Self::Cuda13 => 56,
        }
    }
}

/// The bytes of a `cudaDeviceProp`.
fn describe(device: Device, release: Release) -> Result<Vec<u8>> {
    check_device(device)?;
    let mut name = [0; NAME_BYTES];
    cuDeviceGetName(&mut name, NAME_BYTES as c_int, device)?;
    let head = Head {
        name,
        uuid: query(|uuid| cuDeviceGetUuid_v2(uuid, device))?,
        total_memory: query(|bytes| cuDeviceTotalMem_v2(bytes, device))?,
    };
    lay_out(&head, release, |number| attribute(number, device))
}

/// The fields that are no attributes.
struct Head {
    name: [u8; NAME_BYTES],
    uuid: [u8; 16],
    total_memory: usize,
}

fn lay_out(head: &Head, release: Release, attribute: impl Fn(Attribute) -> Result<c_int>) -> Result<Vec<u8>> {
    let mut bytes = Vec::from(head.name);
    bytes.extend(head.uuid);
    bytes.resize(TOTAL_MEMORY_OFFSET, 0);
    bytes.extend(head.total_memory.to_ne_bytes());
    for field in FIELDS.iter().filter(|field| field.only_in.is_none_or(|only| only == release)) {
        match field.value {
            Int(number) => bytes.extend(attribute(number)?.to_ne_bytes()),
            Ints(numbers) => {
                for &number in numbers {
                    bytes.extend(attribute(number)?.to_ne_bytes());
                }
            }
            Size(number) => {
                bytes.resize(bytes.len().next_multiple_of(align_of::<usize>()), 0);
                bytes.extend((attribute(number)?.cast_unsigned() as usize).to_ne_bytes());
            }
        }
    }
    bytes.resize(bytes.len() + release.reserved_ints() * size_of::<c_int>(), 0);
    Ok(bytes)
}

/// The C type of a field, and the attributes that fill it.
#[derive(Clone, Copy)]
enum Value {
    Int(Attribute),
    Ints(&'static [Attribute]),
    Size(Attribute),
}

struct Field {
    value: Value,
    only_in: Option<Release>,
}

const fn both(value: Value) -> Field {
    Field { value, only_in: None }
}

const fn only_12(value: Value) -> Field {
    Field { value, only_in: Some(Release::Cuda12) }
}

const fn only_13(value: Value) -> Field {
    Field { value, only_in: Some(Release::Cuda13) }
}

const FIELDS: &[Field] = &[
    both(Size(8)),             // sharedMemPerBlock
    both(Int(12)),             // regsPerBlock
    both(Int(10)),             // warpSize
    both(Size(11)),            // memPitch
    both(Int(1)),              // maxThreadsPerBlock
    both(Ints(&[2, 3, 4])),    // maxThreadsDim
    both(Ints(&[5, 6, 7])),    // maxGridSize
    only_12(Int(13)),          // clockRate
    both(Size(9)),             // totalConstMem
    both(Int(75)),             // major
    both(Int(76)),             // minor
    both(Size(14)),            // textureAlignment
    both(Size(51)),            // texturePitchAlignment
    only_12(Int(15)),          // deviceOverlap
    both(Int(16)),             // multiProcessorCount
    only_12(Int(17)),          // kernelExecTimeoutEnabled
    both(Int(18)),             // integrated
    both(Int(19)),             // canMapHostMemory
    only_12(Int(20)),          // computeMode
    both(Int(21)),             // maxTexture1D
    both(Int(77)),             // maxTexture1DMipmap
    only_12(Int(69)),          // maxTexture1DLinear
    both(Ints(&[22, 23])),     // maxTexture2D
    both(Ints(&[73, 74])),     // maxTexture2DMipmap
    both(Ints(&[70, 71, 72])), // maxTexture2DLinear
    both(Ints(&[45, 46])),     // maxTexture2DGather
    both(Ints(&[24, 25, 26])), // maxTexture3D
    both(Ints(&[47, 48, 49])), // maxTexture3DAlt
    both(Int(52)),             // maxTextureCubemap
    both(Ints(&[42, 43])),     // maxTexture1DLayered
    both(Ints(&[27, 28, 29])), // maxTexture2DLayered
    both(Ints(&[53, 54])),     // maxTextureCubemapLayered
    both(Int(55)),             // maxSurface1D
    both(Ints(&[56, 57])),     // maxSurface2D
    both(Ints(&[58, 59, 60])), // maxSurface3D
    both(Ints(&[61, 62])),     // maxSurface1DLayered
    both(Ints(&[63, 64, 65])), // maxSurface2DLayered
    both(Int(66)),             // maxSurfaceCubemap
    both(Ints(&[67, 68])),     // maxSurfaceCubemapLayered
    both(Size(30)),            // surfaceAlignment
    both(Int(31)),             // concurrentKernels
    both(Int(32)),             // ECCEnabled
    both(Int(33)),             // pciBusID
    both(Int(34)),             // pciDeviceID
    both(Int(50)),             // pciDomainID
    both(Int(35)),             // tccDriver
    both(Int(40)),             // asyncEngineCount
    both(Int(41)),             // unifiedAddressing
    only_12(Int(36)),          // memoryClockRate
    both(Int(37)),             // memoryBusWidth
    both(Int(38)),             // l2CacheSize
    both(Int(108)),            // persistingL2CacheMaxSize
    both(Int(39)),             // maxThreadsPerMultiProcessor
    both(Int(78)),             // streamPrioritiesSupported
    both(Int(79)),             // globalL1CacheSupported
    both(Int(80)),             // localL1CacheSupported
    both(Size(81)),            // sharedMemPerMultiprocessor
    both(Int(82)),             // regsPerMultiprocessor
    both(Int(83)),             // managedMemory
    both(Int(84)),             // isMultiGpuBoard
    both(Int(85)),             // multiGpuBoardGroupID
    both(Int(86)),             // hostNativeAtomicSupported
    only_12(Int(87)),          // singleToDoublePrecisionPerfRatio
    both(Int(88)),             // pageableMemoryAccess
    both(Int(89)),             // concurrentManagedAccess
    both(Int(90)),             // computePreemptionSupported
    both(Int(91)),             // canUseHostPointerForRegisteredMem
    both(Int(95)),             // cooperativeLaunch
    only_12(Int(96)),          // cooperativeMultiDeviceLaunch
    both(Size(97)),            // sharedMemPerBlockOptin
    both(Int(100)),            // pageableMemoryAccessUsesHostPageTables
    both(Int(101)),            // directManagedMemAccessFromHost
    both(Int(106)),            // maxBlocksPerMultiProcessor
    both(Int(109)),            // accessPolicyMaxWindowSize
    both(Size(111)),           // reservedSharedMemPerBlock
    both(Int(99)),             // hostRegisterSupported
    both(Int(112)),            // sparseCudaArraySupported
    both(Int(113)),            // hostRegisterReadOnlySupported
    both(Int(114)),            // timelineSemaphoreInteropSupported
    both(Int(115)),            // memoryPoolsSupported
    both(Int(116)),            // gpuDirectRDMASupported
    both(Int(117)),            // gpuDirectRDMAFlushWritesOptions
    both(Int(118)),            // gpuDirectRDMAWritesOrdering
    both(Int(119)),            // memoryPoolSupportedHandleTypes
    both(Int(121)),            // deferredMappingCudaArraySupported
    both(Int(125)),            // ipcEventSupported
    both(Int(120)),            // clusterLaunch
    both(Int(129)),            // unifiedFunctionPointers
    only_13(Int(130)),         // deviceNumaConfig
    only_13(Int(131)),         // deviceNumaId
    only_13(Int(133)),         // mpsEnabled
    only_13(Int(134)),         // hostNumaId
    only_13(Int(139)),         // gpuPciDeviceID
    only_13(Int(140)),         // gpuPciSubsystemID
    only_13(Int(143)),         // hostNumaMultinodeIpcSupported
];

#[cfg(test)]
mod tests {
    use super::*;

    /// A struct in which each attribute's value is its number.
    fn numbered(release: Release) -> Vec<u8> {
        lay_out(&Head { name: [1; NAME_BYTES], uuid: [2; 16], total_memory: 3 }, release, Ok).unwrap()
    }

    fn int_at(bytes: &[u8], offset: usize) -> c_int {
        c_int::from_ne_bytes(bytes[offset..][..4].try_into().unwrap())
    }

    #[test]
    fn has_the_layout_of_cuda_12() {
        let bytes = numbered(Release::Cuda12);
        assert_eq!(bytes.len(), 1032);
        assert_eq!(int_at(&bytes, 288), 3, "totalGlobalMem");
        assert_eq!(int_at(&bytes, 360), 75, "major");
        assert_eq!(int_at(&bytes, 388), 16, "multiProcessorCount");
        assert_eq!(int_at(&bytes, 696), 97, "sharedMemPerBlockOptin");
        assert_eq!(int_at(&bytes, 776), 129, "unifiedFunctionPointers");
    }

    #[test]
    fn has_the_layout_of_cuda_13() {
        let bytes = numbered(Release::Cuda13);
        assert_eq!(bytes.len(), 1008);
        assert_eq!(int_at(&bytes, 360), 75, "major");
        assert_eq!(int_at(&bytes, 384), 16, "multiProcessorCount");
        assert_eq!(int_at(&bytes, 672), 97, "sharedMemPerBlockOptin");
        assert_eq!(int_at(&bytes, 780), 143, "hostNumaMultinodeIpcSupported");
    }
}
