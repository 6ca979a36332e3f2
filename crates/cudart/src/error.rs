//! `cudaError_t`: its numbers, names and descriptions, and how a result of the driver becomes one.

use std::ffi::{CStr, c_char, c_int};

use ptxgen_dropin::c::NullPointer;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// A `cudaError_t` other than `cudaSuccess`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Error(c_int);

impl Error {
    pub(crate) const INVALID_VALUE: Self = Self(1);
    pub(crate) const MEMORY_ALLOCATION: Self = Self(2);
    pub(crate) const INITIALIZATION_ERROR: Self = Self(3);
    pub(crate) const INVALID_CONFIGURATION: Self = Self(9);
    pub(crate) const INVALID_PITCH_VALUE: Self = Self(12);
    pub(crate) const INVALID_SYMBOL: Self = Self(13);
    pub(crate) const INVALID_CHANNEL_DESCRIPTOR: Self = Self(20);
    pub(crate) const INVALID_MEMCPY_DIRECTION: Self = Self(21);
    pub(crate) const INVALID_FILTER_SETTING: Self = Self(26);
    pub(crate) const INVALID_NORM_SETTING: Self = Self(27);
    pub(crate) const INSUFFICIENT_DRIVER: Self = Self(35);
    pub(crate) const MISSING_CONFIGURATION: Self = Self(52);
    pub(crate) const INVALID_DEVICE_FUNCTION: Self = Self(98);
    pub(crate) const INVALID_DEVICE: Self = Self(101);
    pub(crate) const INVALID_RESOURCE_HANDLE: Self = Self(400);
    pub(crate) const SYMBOL_NOT_FOUND: Self = Self(500);
    pub(crate) const NOT_READY: Self = Self(600);
    pub(crate) const NOT_SUPPORTED: Self = Self(801);
    pub(crate) const UNKNOWN: Self = Self(999);

    /// From a `CUresult`. Where both interfaces have an error, they give it the same number.
    pub(crate) fn check_driver(code: c_int) -> Result {
        match code {
            0 => Ok(()),
            _ if describe(code).is_some() => Err(Self(code)),
            _ => Err(Self::UNKNOWN),
        }
    }

    /// Whether it is a fault in a kernel, after which the context is unusable until it is reset.
    pub(crate) fn is_sticky(self) -> bool {
        matches!(self.0, 214 | 226 | 700 | 702 | 710 | 714..=719 | 721)
    }

    /// For where the runtime has a more exact error than the driver.
    pub(crate) fn replace(self, general: Self, exact: Self) -> Self {
        if self == general { exact } else { self }
    }
}

impl From<NullPointer> for Error {
    fn from(_: NullPointer) -> Self {
        Self::INVALID_VALUE
    }
}

/// Any `cudaError_t`, as an export returns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(c_int);

impl From<Result> for Status {
    fn from(result: Result) -> Self {
        Self(result.err().map_or(0, |error| error.0))
    }
}

const UNRECOGNIZED: &CStr = c"unrecognized error code";

plain_exports!(
    extern "C" fn cudaGetErrorName(status: Status) -> *const c_char {
        describe(status.0).map_or(UNRECOGNIZED, |(_, name, _)| name).as_ptr()
    }

    extern "C" fn cudaGetErrorString(status: Status) -> *const c_char {
        describe(status.0).map_or(UNRECOGNIZED, |(_, _, description)| description).as_ptr()
    }
);

/// A number, its name and its description.
type Row = (c_int, &'static CStr, &'static CStr);

fn describe(code: c_int) -> Option<Row> {
    CODES.iter().copied().find(|&(number, ..)| number == code)
}

const CODES: &[Row] = &[
    (0, c"cudaSuccess", c"no error"),
    (1, c"cudaErrorInvalidValue", c"invalid argument"),
    (2, c"cudaErrorMemoryAllocation", c"out of memory"),
    (3, c"cudaErrorInitializationError", c"initialization error"),
    (4, c"cudaErrorCudartUnloading", c"driver shutting down"),
    (5, c"cudaErrorProfilerDisabled", c"profiler disabled"),
    (6, c"cudaErrorProfilerNotInitialized", c"profiler not initialized"),
    (7, c"cudaErrorProfilerAlreadyStarted", c"profiler already started"),
    (8, c"cudaErrorProfilerAlreadyStopped", c"profiler already stopped"),
    (9, c"cudaErrorInvalidConfiguration", c"invalid configuration argument"),
    (10, c"cudaErrorVersionTranslation", c"no translation between these versions"),
    (12, c"cudaErrorInvalidPitchValue", c"invalid pitch argument"),
    (13, c"cudaErrorInvalidSymbol", c"invalid device symbol"),
    (16, c"cudaErrorInvalidHostPointer", c"invalid host pointer"),
    (17, c"cudaErrorInvalidDevicePointer", c"invalid device pointer"),
    (18, c"cudaErrorInvalidTexture", c"invalid texture reference"),
    (19, c"cudaErrorInvalidTextureBinding", c"invalid texture binding"),
    (20, c"cudaErrorInvalidChannelDescriptor", c"invalid channel descriptor"),
    (21, c"cudaErrorInvalidMemcpyDirection", c"invalid copy direction for memcpy"),
    (22, c"cudaErrorAddressOfConstant", c"address of a constant taken"),
    (23, c"cudaErrorTextureFetchFailed", c"texture fetch failed"),
    (24, c"cudaErrorTextureNotBound", c"texture not bound"),
    (25, c"cudaErrorSynchronizationError", c"synchronization error"),
    (26, c"cudaErrorInvalidFilterSetting", c"invalid filter mode for this texture"),
    (27, c"cudaErrorInvalidNormSetting", c"invalid read mode for this texture"),
    (28, c"cudaErrorMixedDeviceExecution", c"device and emulation code mixed"),
    (31, c"cudaErrorNotYetImplemented", c"not yet implemented"),
    (32, c"cudaErrorMemoryValueTooLarge", c"memory value too large"),
    (34, c"cudaErrorStubLibrary", c"the driver is a stub library"),
    (35, c"cudaErrorInsufficientDriver", c"the driver is missing or too old"),
    (36, c"cudaErrorCallRequiresNewerDriver", c"the call needs a newer driver"),
    (37, c"cudaErrorInvalidSurface", c"invalid surface"),
    (43, c"cudaErrorDuplicateVariableName", c"duplicate variable name"),
    (44, c"cudaErrorDuplicateTextureName", c"duplicate texture name"),
    (45, c"cudaErrorDuplicateSurfaceName", c"duplicate surface name"),
    (46, c"cudaErrorDevicesUnavailable", c"devices busy or unavailable"),
    (49, c"cudaErrorIncompatibleDriverContext", c"incompatible driver context"),
    (52, c"cudaErrorMissingConfiguration", c"launch without a configuration"),
    (53, c"cudaErrorPriorLaunchFailure", c"an earlier launch failed"),
    (65, c"cudaErrorLaunchMaxDepthExceeded", c"launches nested too deeply"),
    (66, c"cudaErrorLaunchFileScopedTex", c"file-scoped texture in a device launch"),
    (67, c"cudaErrorLaunchFileScopedSurf", c"file-scoped surface in a device launch"),
    (68, c"cudaErrorSyncDepthExceeded", c"device synchronization nested too deeply"),
    (69, c"cudaErrorLaunchPendingCountExceeded", c"too many pending device launches"),
    (98, c"cudaErrorInvalidDeviceFunction", c"invalid device function"),
    (100, c"cudaErrorNoDevice", c"no CUDA device found"),
    (101, c"cudaErrorInvalidDevice", c"invalid device ordinal"),
    (102, c"cudaErrorDeviceNotLicensed", c"device not licensed"),
    (103, c"cudaErrorSoftwareValidityNotEstablished", c"software integrity not established"),
    (127, c"cudaErrorStartupFailure", c"the runtime failed to start"),
    (200, c"cudaErrorInvalidKernelImage", c"invalid kernel image"),
    (201, c"cudaErrorDeviceUninitialized", c"invalid device context"),
    (205, c"cudaErrorMapBufferObjectFailed", c"mapping of a buffer failed"),
    (206, c"cudaErrorUnmapBufferObjectFailed", c"unmapping of a buffer failed"),
    (207, c"cudaErrorArrayIsMapped", c"array is mapped"),
    (208, c"cudaErrorAlreadyMapped", c"resource already mapped"),
    (209, c"cudaErrorNoKernelImageForDevice", c"no kernel image for this device"),
    (210, c"cudaErrorAlreadyAcquired", c"resource already acquired"),
    (211, c"cudaErrorNotMapped", c"resource not mapped"),
    (212, c"cudaErrorNotMappedAsArray", c"resource not mapped as array"),
    (213, c"cudaErrorNotMappedAsPointer", c"resource not mapped as pointer"),
    (214, c"cudaErrorECCUncorrectable", c"uncorrectable ECC error"),
    (215, c"cudaErrorUnsupportedLimit", c"limit not supported"),
    (216, c"cudaErrorDeviceAlreadyInUse", c"device in use by another thread"),
    (217, c"cudaErrorPeerAccessUnsupported", c"peer access not supported"),
    (218, c"cudaErrorInvalidPtx", c"invalid PTX"),
    (219, c"cudaErrorInvalidGraphicsContext", c"invalid graphics context"),
    (220, c"cudaErrorNvlinkUncorrectable", c"uncorrectable NVLink error"),
    (221, c"cudaErrorJitCompilerNotFound", c"PTX compiler not found"),
    (222, c"cudaErrorUnsupportedPtxVersion", c"unsupported PTX version"),
    (223, c"cudaErrorJitCompilationDisabled", c"PTX compilation disabled"),
    (224, c"cudaErrorUnsupportedExecAffinity", c"execution affinity not supported"),
    (225, c"cudaErrorUnsupportedDevSideSync", c"synchronization on the device not supported"),
    (226, c"cudaErrorContained", c"device error contained"),
    (227, c"cudaErrorInsufficientLoaderVersion", c"the loader is too old"),
    (300, c"cudaErrorInvalidSource", c"invalid kernel source"),
    (301, c"cudaErrorFileNotFound", c"file not found"),
    (302, c"cudaErrorSharedObjectSymbolNotFound", c"shared object symbol not found"),
    (303, c"cudaErrorSharedObjectInitFailed", c"shared object initialization failed"),
    (304, c"cudaErrorOperatingSystem", c"operating system call failed"),
    (400, c"cudaErrorInvalidResourceHandle", c"invalid resource handle"),
    (401, c"cudaErrorIllegalState", c"operation not valid in this state"),
    (402, c"cudaErrorLossyQuery", c"the query would lose information"),
    (500, c"cudaErrorSymbolNotFound", c"named symbol not found"),
    (600, c"cudaErrorNotReady", c"device not ready"),
    (700, c"cudaErrorIllegalAddress", c"illegal memory access"),
    (701, c"cudaErrorLaunchOutOfResources", c"too many resources requested for launch"),
    (702, c"cudaErrorLaunchTimeout", c"launch timed out"),
    (703, c"cudaErrorLaunchIncompatibleTexturing", c"incompatible texturing mode"),
    (704, c"cudaErrorPeerAccessAlreadyEnabled", c"peer access already enabled"),
    (705, c"cudaErrorPeerAccessNotEnabled", c"peer access not enabled"),
    (708, c"cudaErrorSetOnActiveProcess", c"setting cannot change while the device is active"),
    (709, c"cudaErrorContextIsDestroyed", c"context is destroyed"),
    (710, c"cudaErrorAssert", c"device-side assert triggered"),
    (711, c"cudaErrorTooManyPeers", c"too many peers"),
    (712, c"cudaErrorHostMemoryAlreadyRegistered", c"host memory already registered"),
    (713, c"cudaErrorHostMemoryNotRegistered", c"host memory not registered"),
    (714, c"cudaErrorHardwareStackError", c"hardware stack error"),
    (715, c"cudaErrorIllegalInstruction", c"illegal instruction"),
    (716, c"cudaErrorMisalignedAddress", c"misaligned address"),
    (717, c"cudaErrorInvalidAddressSpace", c"invalid address space for the operation"),
    (718, c"cudaErrorInvalidPc", c"invalid program counter"),
    (719, c"cudaErrorLaunchFailure", c"unspecified launch failure"),
    (720, c"cudaErrorCooperativeLaunchTooLarge", c"too many blocks in cooperative launch"),
    (721, c"cudaErrorTensorMemoryLeak", c"tensor memory not freed"),
    (800, c"cudaErrorNotPermitted", c"operation not permitted"),
    (801, c"cudaErrorNotSupported", c"operation not supported"),
    (802, c"cudaErrorSystemNotReady", c"system not ready"),
    (803, c"cudaErrorSystemDriverMismatch", c"display driver and CUDA driver do not match"),
    (804, c"cudaErrorCompatNotSupportedOnDevice", c"forward compatibility not supported on this device"),
    (805, c"cudaErrorMpsConnectionFailed", c"connection to MPS failed"),
    (806, c"cudaErrorMpsRpcFailure", c"call to MPS failed"),
    (807, c"cudaErrorMpsServerNotReady", c"MPS server not ready"),
    (808, c"cudaErrorMpsMaxClientsReached", c"too many MPS clients"),
    (809, c"cudaErrorMpsMaxConnectionsReached", c"too many MPS connections"),
    (810, c"cudaErrorMpsClientTerminated", c"MPS client terminated"),
    (811, c"cudaErrorCdpNotSupported", c"dynamic parallelism not supported"),
    (812, c"cudaErrorCdpVersionMismatch", c"versions of dynamic parallelism mixed"),
    (900, c"cudaErrorStreamCaptureUnsupported", c"operation not allowed during stream capture"),
    (901, c"cudaErrorStreamCaptureInvalidated", c"stream capture invalidated by an earlier error"),
    (902, c"cudaErrorStreamCaptureMerge", c"separate stream captures would merge"),
    (903, c"cudaErrorStreamCaptureUnmatched", c"the capture did not begin in this stream"),
    (904, c"cudaErrorStreamCaptureUnjoined", c"a stream has not rejoined the capture"),
    (905, c"cudaErrorStreamCaptureIsolation", c"dependency across the boundary of a capture"),
    (906, c"cudaErrorStreamCaptureImplicit", c"the legacy stream would depend on a capturing stream"),
    (907, c"cudaErrorCapturedEvent", c"the event was recorded during a capture"),
    (908, c"cudaErrorStreamCaptureWrongThread", c"the capture began in another thread"),
    (909, c"cudaErrorTimeout", c"wait timed out"),
    (910, c"cudaErrorGraphExecUpdateFailure", c"the executable graph cannot be updated so"),
    (911, c"cudaErrorExternalDevice", c"external device error"),
    (912, c"cudaErrorInvalidClusterSize", c"invalid cluster size"),
    (913, c"cudaErrorFunctionNotLoaded", c"function not loaded"),
    (914, c"cudaErrorInvalidResourceType", c"invalid resource type"),
    (915, c"cudaErrorInvalidResourceConfiguration", c"invalid resource configuration"),
    (917, c"cudaErrorStreamDetached", c"stream detached"),
    (918, c"cudaErrorGraphRecaptureFailure", c"recapture of the graph failed"),
    (919, c"cudaErrorFabricNotReady", c"fabric not ready"),
    (999, c"cudaErrorUnknown", c"unknown error"),
    (10000, c"cudaErrorApiFailureBase", c"driver call failed"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_that_only_the_driver_has_is_unknown() {
        const CONTEXT_ALREADY_CURRENT: c_int = 202;
        assert_eq!(Error::check_driver(CONTEXT_ALREADY_CURRENT), Err(Error::UNKNOWN));
        assert_eq!(Error::check_driver(2), Err(Error::MEMORY_ALLOCATION));
        assert_eq!(Error::check_driver(0), Ok(()));
    }
}
