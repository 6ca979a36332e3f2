//! Finding a function by its name, the names of errors, and the driver's private tables.

use std::path::Path;

use ptxgen_dropin::c::{In, Out, Text};
use ptxgen_dropin::journal::{self, Unsupported};

use crate::call::{export, unimplemented};
use crate::code::{self, Code, Status, require};
use crate::driver::gpu;
use crate::host;

/// `CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM`.
const PER_THREAD: u64 = 2;

/// NVIDIA's compilers ask for a private table too, and go on without it.
const COMPILERS: [&str; 4] = ["libnvrtc", "libnvJitLink", "libnvvm", "libnvidia-nvvm"];

/// The releases from which a name stands for its `_v2`, its `_v3` and so on. A function that is not here has one
/// version, has a `_v2` since before the lookup existed, or is not implemented.
const VERSIONS: [(&str, &[i32]); 24] = [
    ("cuCtxCreate", &[3020, 11040, 12050]),
    ("cuCtxGetDevice", &[13000]),
    ("cuCtxSynchronize", &[13000]),
    ("cuDeviceGetUuid", &[11040]),
    ("cuEventElapsedTime", &[12080]),
    ("cuGetProcAddress", &[12000]),
    ("cuGraphAddDependencies", &[12030]),
    ("cuGraphAddKernelNode", &[12000]),
    ("cuGraphExecKernelNodeSetParams", &[12000]),
    ("cuGraphExecUpdate", &[12000]),
    ("cuGraphGetEdges", &[12030]),
    ("cuGraphInstantiate", &[11000]),
    ("cuGraphKernelNodeGetParams", &[12000]),
    ("cuGraphKernelNodeSetParams", &[12000]),
    ("cuGraphNodeGetDependencies", &[12030]),
    ("cuGraphNodeGetDependentNodes", &[12030]),
    ("cuGraphRemoveDependencies", &[12030]),
    ("cuLaunchHostFunc", &[13010]),
    ("cuMemAdvise", &[12020]),
    ("cuMemPrefetchAsync", &[12020]),
    ("cuStreamBeginCapture", &[10010]),
    ("cuStreamGetCaptureInfo", &[11030, 12030]),
    ("cuStreamGetCtx", &[12050]),
    ("cuStreamUpdateCaptureDependencies", &[12030]),
];

/// Before this release, sizes and addresses had 32 bits.
const FIRST_WITH_64_BITS: i32 = 3020;

fn find(base: &str, release: i32, is_per_thread: bool) -> Option<u64> {
    let names = match VERSIONS.iter().find(|(name, _)| *name == base) {
        Some((_, releases)) => match releases.iter().filter(|&&since| since <= release).count() {
            0 => vec![base.to_owned()],
            changes => vec![format!("{base}_v{}", changes + 1)],
        },
        None if release < FIRST_WITH_64_BITS => vec![base.to_owned()],
        None => vec![format!("{base}_v2"), base.to_owned()],
    };
    let suffixes: &[&str] = if is_per_thread { &["_ptsz", "_ptds", ""] } else { &[""] };
    names.iter().find_map(|name| suffixes.iter().find_map(|suffix| host::own_function(&format!("{name}{suffix}"))))
}

fn describe(code: i32, text: Out<*const u8>, part: fn(code::Description) -> &'static str) -> Status {
    let description = code::describe(code).map(part);
    text.set(description.map_or(std::ptr::null(), str::as_ptr))?;
    require(description.is_some())
}

export!(
    fn cuGetErrorName(code: i32, name: Out<*const u8>) -> Status {
        describe(code, name, |description| description.name)
    }

    fn cuGetErrorString(code: i32, text: Out<*const u8>) -> Status {
        describe(code, text, |description| description.text)
    }

    fn cuGetProcAddress(name: Text, function: Out<u64>, release: i32, flags: u64) -> Status {
        let found = find(&name.get()?, release, flags & PER_THREAD != 0);
        function.set(found.unwrap_or(0))?;
        found.map(drop).ok_or(Code::NOT_FOUND)
    }

    /// A name that it does not know is no error.
    fn cuGetProcAddress_v2(name: Text, function: Out<u64>, release: i32, flags: u64, result: Out<i32>) -> Status {
        require(release <= gpu::DRIVER_VERSION)?;
        let found = find(&name.get()?, release, flags & PER_THREAD != 0);
        result.offer(found.is_none().into());
        Ok(function.set(found.unwrap_or(0))?)
    }

    fn cuGetExportTable(table: Out<u64>, _uuid: In<u8>) -> Status {
        let caller = host::calling_file().unwrap_or_default();
        let name = Path::new(&caller).file_name().unwrap_or_default().to_string_lossy();
        if !COMPILERS.iter().any(|compiler| name.starts_with(compiler)) {
            journal::report_unsupported(Unsupported::PrivateTable(caller.clone()));
        }
        table.set(0)?;
        Err(Code::NOT_SUPPORTED)
    }

    /// For ptxgen's runtime, which has no journal of its own.
    fn ptxgenUnimplemented(name: Text) -> Status {
        Err(unimplemented(&name.get()?))
    }
);
