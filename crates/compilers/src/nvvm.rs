//! The functions of `nvvm.h`. ptxgen compiles in the place of libNVVM.

use std::collections::VecDeque;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;

use ptxgen_dropin::c::{In, NullPointer, Out, Text};
use ptxgen_dropin::image::Image;
use ptxgen_dropin::service::{self, IrModule, Reply, Request};
use ptxgen_dropin::session::{Key, Session};

use crate::call::{Failure, Handles, Output, export, lock};

/// The versions of NVVM IR and of its debug information, as CUDA 12.9 has them.
const IR_VERSION: [i32; 2] = [2, 0];
const DEBUG_VERSION: [i32; 2] = [3, 1];
const LTO_OPTION: &str = "-gen-lto";
/// Numba verifies a program, compiles it, and compiles it again for LTO.
const REMEMBERED: usize = 8;

/// An `nvvmResult`.
#[derive(Clone, Copy)]
enum Error {
    InvalidInput = 4,
    InvalidProgram = 5,
    InvalidOption = 7,
    NoModule = 8,
    Compilation = 9,
}

type Status = Result<(), Error>;

impl Failure for Error {
    const INTERNAL: Self = Self::Compilation;

    fn code(self) -> i32 {
        self as i32
    }
}

impl From<NullPointer> for Error {
    fn from(_: NullPointer) -> Self {
        Self::InvalidInput
    }
}

struct Program {
    modules: Vec<IrModule>,
    lazy_modules: Vec<IrModule>,
    output: Output,
    log: Output,
}

static PROGRAMS: Handles<Program> = Handles::new();

fn with_program(handle: u64, work: impl FnOnce(&mut Program) -> Status) -> Status {
    PROGRAMS.with(handle, work).ok_or(Error::InvalidProgram)?
}

fn module(bytes: In<u8>, size: usize, name: Text) -> Result<IrModule, Error> {
    bytes.get()?;
    Ok(IrModule { name: name.get().unwrap_or_default(), bytes: bytes.to_vec(size)?.into() })
}

fn call_or_recall(request: &Request) -> Reply {
    static RECENT: Mutex<VecDeque<(Key, Reply)>> = Mutex::new(VecDeque::new());
    let key = Key::of(request);
    if let Some((_, reply)) = lock(&RECENT).iter().find(|(other, _)| *other == key) {
        return reply.clone();
    }
    let reply = service::call(request);
    let mut recent = lock(&RECENT);
    recent.push_front((key, reply.clone()));
    recent.truncate(REMEMBERED);
    reply
}

/// The lazy modules of the last program that was compiled.
static LAST_LAZY_MODULES: Mutex<Vec<IrModule>> = Mutex::new(Vec::new());

/// Those of a compilation.
struct Options {
    is_for_lto: bool,
    others: Vec<String>,
}

impl Options {
    fn read(count: i32, options: In<Text>) -> Result<Self, Error> {
        let options = options.to_vec(count.max(0) as usize)?;
        let mut others = options.into_iter().map(Text::get).collect::<Result<Vec<_>, _>>()?;
        let is_for_lto = others.extract_if(.., |option| option == LTO_OPTION).count() > 0;
        Ok(Self { is_for_lto, others })
    }
}

impl Program {
    fn reply(&self, options: &Options, lazy_modules: Vec<IrModule>) -> Result<Reply, Error> {
        if self.modules.is_empty() && self.lazy_modules.is_empty() {
            return Err(Error::NoModule);
        } else if options.is_for_lto && Session::current().is_some_and(|session| session.settings.has_real_driver) {
            let log = format!("ptxgen writes no LTO-IR for NVIDIA's linker; compile without `{LTO_OPTION}`");
            return Ok(Reply::InvalidOption(log));
        }
        let request = Request::Compile { modules: self.modules.clone(), lazy_modules, options: options.others.clone() };
        Ok(call_or_recall(&request))
    }

    /// Sets the log, which is empty on success, since Numba turns any text into a warning.
    fn take(&mut self, reply: Reply) -> Result<String, Error> {
        let (result, log) = match reply {
            Reply::Ptx(ptx) => (Ok(ptx), String::new()),
            Reply::InvalidOption(log) => (Err(Error::InvalidOption), log),
            Reply::Failed(log) | Reply::NoLibdevice(log) => (Err(Error::Compilation), log),
            Reply::Linked | Reply::Usage { .. } => (Err(Error::Compilation), String::new()),
        };
        self.log = Output::of_text(&log);
        result
    }

    fn compile(&mut self, options: &Options) -> Status {
        lock(&LAST_LAZY_MODULES).clone_from(&self.lazy_modules);
        let ptx = self.take(self.reply(options, self.lazy_modules.clone())?)?;
        self.output = match options.is_for_lto {
            true => Output::of_bytes(Image::of_ptx("<PTX>", ptx.as_bytes()).to_bytes()),
            false => Output::of_text(&ptx),
        };
        Ok(())
    }

    /// A program is valid if it compiles, or lacks only libdevice.
    ///
    /// Numba adds libdevice after this call. So the last program's lazy modules are tried first, which makes the
    /// compilation that follows one that is remembered.
    fn verify(&mut self, options: &Options) -> Status {
        let expected = lock(&LAST_LAZY_MODULES).clone();
        let is_worth_trying = self.lazy_modules.is_empty() && !expected.is_empty();
        let reply = match is_worth_trying.then(|| self.reply(options, expected)).transpose()? {
            Some(reply @ Reply::Ptx(_)) => reply,
            _ => self.reply(options, self.lazy_modules.clone())?,
        };
        self.take(if let Reply::NoLibdevice(_) = reply { Reply::Ptx(String::new()) } else { reply }).map(drop)
    }
}

export!(
    fn nvvmVersion(major: Out<i32>, minor: Out<i32>) -> Status {
        major.set(IR_VERSION[0])?;
        Ok(minor.set(IR_VERSION[1])?)
    }

    fn nvvmIRVersion(major: Out<i32>, minor: Out<i32>, debug_major: Out<i32>, debug_minor: Out<i32>) -> Status {
        nvvmVersion(major, minor)?;
        debug_major.set(DEBUG_VERSION[0])?;
        Ok(debug_minor.set(DEBUG_VERSION[1])?)
    }

    /// The release of LLVM whose IR a frontend is to write. ptxgen reads that and all older ones.
    fn nvvmLLVMVersion(_arch: Text, major: Out<i32>) -> Status {
        Ok(major.set(Session::current().ok_or(Error::InvalidInput)?.settings.llvm_release as i32)?)
    }

    fn nvvmCreateProgram(handle: Out<u64>) -> Status {
        let log = Output::of_text("");
        let program = Program { modules: Vec::new(), lazy_modules: Vec::new(), output: log.clone(), log };
        handle.require().and_then(|handle| handle.set(PROGRAMS.add(program))).map_err(|_| Error::InvalidProgram)
    }

    fn nvvmDestroyProgram(handle: Out<u64>) -> Status {
        handle.as_in().get().ok().and_then(|handle| PROGRAMS.remove(handle)).ok_or(Error::InvalidProgram)?;
        Ok(handle.set(0)?)
    }

    fn nvvmAddModuleToProgram(handle: u64, bytes: In<u8>, size: usize, name: Text) -> Status {
        with_program(handle, |program| module(bytes, size, name).map(|module| program.modules.push(module)))
    }

    fn nvvmLazyAddModuleToProgram(handle: u64, bytes: In<u8>, size: usize, name: Text) -> Status {
        with_program(handle, |program| module(bytes, size, name).map(|module| program.lazy_modules.push(module)))
    }

    fn nvvmVerifyProgram(handle: u64, count: i32, options: In<Text>) -> Status {
        with_program(handle, |program| program.verify(&Options::read(count, options)?))
    }

    fn nvvmCompileProgram(handle: u64, count: i32, options: In<Text>) -> Status {
        with_program(handle, |program| program.compile(&Options::read(count, options)?))
    }

    fn nvvmGetCompiledResultSize(handle: u64, size: Out<usize>) -> Status {
        with_program(handle, |program| Ok(program.output.give_size(size)?))
    }

    fn nvvmGetCompiledResult(handle: u64, buffer: Out<u8>) -> Status {
        with_program(handle, |program| Ok(program.output.give(buffer)?))
    }

    fn nvvmGetProgramLogSize(handle: u64, size: Out<usize>) -> Status {
        with_program(handle, |program| Ok(program.log.give_size(size)?))
    }

    fn nvvmGetProgramLog(handle: u64, buffer: Out<u8>) -> Status {
        with_program(handle, |program| Ok(program.log.give(buffer)?))
    }
);

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn nvvmGetErrorString(code: u32) -> *const c_char {
    const NAMES: [&CStr; 11] = [
        c"NVVM_SUCCESS",
        c"NVVM_ERROR_OUT_OF_MEMORY",
        c"NVVM_ERROR_PROGRAM_CREATION_FAILURE",
        c"NVVM_ERROR_IR_VERSION_MISMATCH",
        c"NVVM_ERROR_INVALID_INPUT",
        c"NVVM_ERROR_INVALID_PROGRAM",
        c"NVVM_ERROR_INVALID_IR",
        c"NVVM_ERROR_INVALID_OPTION",
        c"NVVM_ERROR_NO_MODULE_IN_PROGRAM",
        c"NVVM_ERROR_COMPILATION",
        c"NVVM_ERROR_CANCELLED",
    ];
    NAMES.get(code as usize).unwrap_or(&c"unknown error").as_ptr()
}
