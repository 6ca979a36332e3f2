//! The functions that the headers of CUDA 12.9 or 13.5 declare, and that the runtime does not implement.
//!
//! They exist so that a program that only mentions one still starts. A call is reported by its name, and fails with
//! `cudaErrorNotSupported`. They declare no parameters, which is harmless because a C caller removes its own arguments.

use crate::driver;

macro_rules! not_implemented {
    ($($name:ident)*) => {
        exports_without_context!($(
            fn $name() -> Result {
                Err(driver::unimplemented(c_string!(stringify!($name))))
            }
        )*);
    };
}

not_implemented! {
    // Graphics, video and EGL.
    cudaEGLStreamConsumerAcquireFrame cudaEGLStreamConsumerConnect cudaEGLStreamConsumerConnectWithFlags
    cudaEGLStreamConsumerDisconnect cudaEGLStreamConsumerReleaseFrame cudaEGLStreamProducerConnect
    cudaEGLStreamProducerDisconnect cudaEGLStreamProducerPresentFrame cudaEGLStreamProducerReturnFrame
    cudaEventCreateFromEGLSync cudaGLGetDevices cudaGLMapBufferObject cudaGLMapBufferObjectAsync
    cudaGLRegisterBufferObject cudaGLSetBufferObjectMapFlags cudaGLSetGLDevice cudaGLUnmapBufferObject
    cudaGLUnmapBufferObjectAsync cudaGLUnregisterBufferObject cudaGraphicsEGLRegisterImage cudaGraphicsGLRegisterBuffer
    cudaGraphicsGLRegisterImage cudaGraphicsMapResources cudaGraphicsResourceGetMappedEglFrame
    cudaGraphicsResourceGetMappedMipmappedArray cudaGraphicsResourceGetMappedPointer cudaGraphicsResourceSetMapFlags
    cudaGraphicsSubResourceGetMappedArray cudaGraphicsUnmapResources cudaGraphicsUnregisterResource
    cudaGraphicsVDPAURegisterOutputSurface cudaGraphicsVDPAURegisterVideoSurface cudaVDPAUGetDevice
    cudaVDPAUSetVDPAUDevice

    // External memory and semaphores.
    cudaDestroyExternalMemory cudaDestroyExternalSemaphore cudaDeviceFlushGPUDirectRDMAWrites
    cudaDeviceGetNvSciSyncAttributes cudaExternalMemoryGetMappedBuffer cudaExternalMemoryGetMappedMipmappedArray
    cudaGraphAddExternalSemaphoresSignalNode cudaGraphAddExternalSemaphoresWaitNode
    cudaGraphExecExternalSemaphoresSignalNodeSetParams cudaGraphExecExternalSemaphoresWaitNodeSetParams
    cudaGraphExternalSemaphoresSignalNodeGetParams cudaGraphExternalSemaphoresSignalNodeSetParams
    cudaGraphExternalSemaphoresWaitNodeGetParams cudaGraphExternalSemaphoresWaitNodeSetParams cudaImportExternalMemory
    cudaImportExternalSemaphore cudaSignalExternalSemaphoresAsync cudaSignalExternalSemaphoresAsync_ptsz
    cudaSignalExternalSemaphoresAsync_v2 cudaSignalExternalSemaphoresAsync_v2_ptsz cudaWaitExternalSemaphoresAsync
    cudaWaitExternalSemaphoresAsync_ptsz cudaWaitExternalSemaphoresAsync_v2 cudaWaitExternalSemaphoresAsync_v2_ptsz

    // Sparse and planar arrays.
    cudaArrayGetMemoryRequirements cudaArrayGetPlane cudaArrayGetSparseProperties
    cudaMipmappedArrayGetMemoryRequirements cudaMipmappedArrayGetSparseProperties

    // Texture references.
    __cudaRegisterSurface __cudaRegisterTexture

    // Sharing between processes.
    cudaIpcCloseMemHandle cudaIpcGetEventHandle cudaIpcGetMemHandle cudaIpcOpenEventHandle cudaIpcOpenMemHandle
    cudaMemPoolExportPointer cudaMemPoolExportToShareableHandle cudaMemPoolImportFromShareableHandle
    cudaMemPoolImportPointer

    // Green and execution contexts.
    cudaDevResourceGenerateDesc cudaDevSmResourceSplit cudaDevSmResourceSplitByCount cudaDeviceGetDevResource
    cudaDeviceGetExecutionCtx cudaExecutionCtxDestroy cudaExecutionCtxGetDevResource cudaExecutionCtxGetDevice
    cudaExecutionCtxGetId cudaExecutionCtxRecordEvent cudaExecutionCtxStreamCreate cudaExecutionCtxSynchronize
    cudaExecutionCtxWaitEvent cudaGreenCtxCreate cudaStreamGetDevResource cudaStreamGetDevResource_ptsz

    // Batches, and copies with attributes.
    cudaMemDiscardAndPrefetchBatchAsync cudaMemDiscardAndPrefetchBatchAsync_ptsz cudaMemDiscardBatchAsync
    cudaMemDiscardBatchAsync_ptsz cudaMemPrefetchBatchAsync cudaMemPrefetchBatchAsync_ptsz cudaMemcpy3DBatchAsync
    cudaMemcpy3DBatchAsync_ptsz cudaMemcpy3DWithAttributesAsync cudaMemcpy3DWithAttributesAsync_ptsz
    cudaMemcpyBatchAsync cudaMemcpyBatchAsync_ptsz cudaMemcpyWithAttributesAsync cudaMemcpyWithAttributesAsync_ptsz

    // Nodes by a tagged union, conditional nodes and recapture.
    cudaGraphAddNode cudaGraphAddNode_v2 cudaGraphConditionalHandleCreate cudaGraphConditionalHandleCreate_v2
    cudaGraphExecNodeSetParams cudaGraphNodeGetParams cudaGraphNodeSetParams cudaStreamBeginRecaptureToGraph
    cudaStreamBeginRecaptureToGraph_ptsz

    // Logs and notifications.
    cudaDeviceRegisterAsyncNotification cudaDeviceUnregisterAsyncNotification cudaLogsCurrent cudaLogsDumpToFile
    cudaLogsDumpToMemory cudaLogsRegisterCallback cudaLogsUnregisterCallback

    // The rest. The export tables are private to NVIDIA's libraries.
    cudaDeviceGetHostAtomicCapabilities cudaDeviceGetP2PAtomicCapabilities cudaGetExportTable
    cudaLaunchCooperativeKernelMultiDevice cudaMemGetLocationInfo
}
