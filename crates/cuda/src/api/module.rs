//! Modules, libraries and the linker.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use ptxgen_dropin::c::{In, Out, Text};
use ptxgen_dropin::image::{self, Image};

use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::memory::generic_address;
use crate::driver::module::{Link, Log, Module, UNNAMED, parse_image, read_image};
use crate::driver::{lock, lock_when_idle};
use crate::handle::Handle;
use crate::host;

/// The values of `CUjit_option` that matter here. The others tune a compiler, and there is none.
const MAX_REGISTERS: i32 = 0;
const INFO_LOG: i32 = 3;
const ERROR_LOG: i32 = 5;
/// `CU_MODULE_LAZY_LOADING`.
const LAZY_LOADING: i32 = 2;

#[derive(Default)]
struct JitOptions {
    errors: Log,
    most_registers: Option<u32>,
}

impl JitOptions {
    /// It leaves both logs empty.
    fn read(count: u32, options: In<i32>, values: In<u64>) -> Status<Self> {
        let options = options.to_vec(count as usize)?;
        let index = |option| options.iter().position(|&each| each == option);
        let value = |option| index(option).map_or(Ok(0), |index| values.at(index));
        // The size of a log is the option after its buffer.
        let log = |buffer| -> Status<Log> {
            let length_at = index(buffer + 1).map_or(0, |index| values.as_ptr().wrapping_add(index) as u64);
            Ok(Log { address: value(buffer)?, room: (value(buffer + 1)? as u32).into(), length_at })
        };
        let [information, errors] = [log(INFO_LOG)?, log(ERROR_LOG)?];
        // The caller may pass the same sizes again, so those stay.
        [information, errors].into_iter().for_each(|log| Log { length_at: 0, ..log }.write(""));
        Ok(Self { errors, most_registers: Some(value(MAX_REGISTERS)? as u32).filter(|&count| count > 0) })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Context,
    /// It is a library.
    Process,
}

fn load(handle: Out<Handle>, mut image: Image, options: JitOptions, owner: Owner) -> Status {
    let mut driver = lock()?;
    let context = (owner == Owner::Context).then(|| driver.context()).transpose()?;
    let session = driver.session;
    drop(driver);
    handle.require()?;
    image.most_registers = options.most_registers.or(image.most_registers);
    let mut module = Module::new(session, &image, options.errors)?;
    module.context = context;
    Ok(handle.set(lock()?.modules.add(module))?)
}

fn image_at(address: u64) -> Status<Image> {
    let session = lock()?.session;
    read_image(session, address)
}

fn read_file(path: Text) -> Status<Vec<u8>> {
    std::fs::read(OsStr::from_bytes(&path.to_bytes()?)).map_err(|_| Code::FILE_NOT_FOUND)
}

fn image_in_file(path: Text) -> Status<Image> {
    let session = lock()?.session;
    parse_image(session, &path.get()?, &read_file(path)?)
}

fn add_to_link(link: Handle, name: &str, bytes: &[u8]) -> Status {
    let driver = &mut *lock()?;
    let link = driver.links.get_mut(link)?;
    if !image::is_device_runtime(name, bytes) {
        link.image.append(parse_image(driver.session, name, bytes)?);
    }
    Ok(())
}

export!(
    fn cuModuleLoad(module: Out<Handle>, path: Text) -> Status {
        load(module, image_in_file(path)?, JitOptions::default(), Owner::Context)
    }

    #[also = "cuModuleLoadFatBinary"]
    fn cuModuleLoadData(module: Out<Handle>, image: u64) -> Status {
        load(module, image_at(image)?, JitOptions::default(), Owner::Context)
    }

    fn cuModuleLoadDataEx(module: Out<Handle>, image: u64, count: u32, options: In<i32>, values: In<u64>) -> Status {
        load(module, image_at(image)?, JitOptions::read(count, options, values)?, Owner::Context)
    }

    fn cuLibraryLoadData(library: Out<Handle>, image: u64, options: In<i32>, values: In<u64>, count: u32) -> Status {
        load(library, image_at(image)?, JitOptions::read(count, options, values)?, Owner::Process)
    }

    fn cuLibraryLoadFromFile(
        library: Out<Handle>,
        path: Text,
        options: In<i32>,
        values: In<u64>,
        count: u32,
    ) -> Status {
        load(library, image_in_file(path)?, JitOptions::read(count, options, values)?, Owner::Process)
    }

    #[also = "cuLibraryUnload"]
    fn cuModuleUnload(module: Handle) -> Status {
        lock_when_idle()?.unload(module)
    }

    fn cuModuleGetLoadingMode(mode: Out<i32>) -> Status {
        Ok(mode.set(LAZY_LOADING)?)
    }

    fn cuLibraryGetModule(module: Out<Handle>, library: Handle) -> Status {
        lock()?.modules.get(library)?;
        Ok(module.set(library)?)
    }

    #[also = "cuLibraryGetKernel"]
    fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: Text) -> Status {
        Ok(function.set(lock()?.function(module, &name.get()?)?)?)
    }

    #[also = "cuLibraryGetKernelCount"]
    fn cuModuleGetFunctionCount(count: Out<u32>, module: Handle) -> Status {
        Ok(count.set(lock()?.modules.get(module)?.code.kernels().count() as u32)?)
    }

    #[also = "cuLibraryEnumerateKernels"]
    fn cuModuleEnumerateFunctions(functions: Out<Handle>, room: u32, module: Handle) -> Status {
        let all = lock()?.all_functions(module)?;
        Ok(functions.set_all(&all[..all.len().min(room as usize)])?)
    }

    #[also = "cuLibraryGetGlobal"]
    fn cuModuleGetGlobal_v2(address: Out<u64>, bytes: Out<u64>, module: Handle, name: Text) -> Status {
        require(!address.is_null() || !bytes.is_null())?;
        let extent = lock()?.variable(module, &name.get()?)?;
        address.offer(generic_address(&extent));
        bytes.offer(extent.bytes);
        Ok(())
    }

    fn cuLibraryGetManaged(address: Out<u64>, bytes: Out<u64>, library: Handle, name: Text) -> Status {
        if !lock()?.modules.get(library)?.code.is_managed(&name.get()?) {
            return Err(Code::NOT_FOUND);
        }
        cuModuleGetGlobal_v2(address, bytes, library, name)
    }

    #[also = "cuLinkCreate"]
    fn cuLinkCreate_v2(count: u32, options: In<i32>, values: In<u64>, link: Out<Handle>) -> Status {
        let JitOptions { errors, most_registers } = JitOptions::read(count, options, values)?;
        let new = Link { image: Image { units: Vec::new(), most_registers }, log: errors, output: Vec::new() };
        Ok(link.require()?.set(lock()?.links.add(new))?)
    }

    /// The bytes tell their own type.
    #[also = "cuLinkAddData"]
    fn cuLinkAddData_v2(link: Handle, _type: i32, data: u64, bytes: u64, name: Text) -> Status {
        add_to_link(link, name.get().as_deref().unwrap_or(UNNAMED), &host::read(data, bytes)?)
    }

    #[also = "cuLinkAddFile"]
    fn cuLinkAddFile_v2(link: Handle, _type: i32, path: Text) -> Status {
        add_to_link(link, &path.get()?, &read_file(path)?)
    }

    fn cuLinkComplete(link: Handle, image: Out<u64>, bytes: Out<usize>) -> Status {
        let driver = &mut *lock()?;
        let link = driver.links.get_mut(link)?;
        Module::new(driver.session, &link.image, link.log)?;
        link.output = link.image.to_bytes();
        bytes.offer(link.output.len());
        Ok(image.set(link.output.as_ptr().expose_provenance() as u64)?)
    }

    fn cuLinkDestroy(link: Handle) -> Status {
        lock()?.links.remove(link).map(drop)
    }
);
