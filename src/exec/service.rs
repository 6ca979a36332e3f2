//! The program's side of what the libraries ask for: compiling as libNVVM, checking a link, and measuring a kernel.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use ptxgen_dropin::image::{Image, Unit};
use ptxgen_dropin::service::{self, IrModule, Manner, Reply, Request};
use ptxgen_dropin::session::{Folder, Key, Session};
use serde::{Deserialize, Serialize};

use crate::diagnostic::Source;
use crate::driver::{self, Compiled, Outcome};
use crate::error::Error;
use crate::files::{Input, is_bitcode};
use crate::isolate::worker;
use crate::machine::{self, Module};
use crate::recording::Compilation;
use crate::settings::{Options, PtxasChoice, Settings, as_libnvvm};
use crate::sys::{command, file};
use crate::target::PtxVersion;
use crate::toolchain::Ptxas;

/// What the session keeps of each text of PTX that ptxgen has compiled.
#[derive(Serialize, Deserialize)]
pub(super) struct Origin {
    pub(super) compilation: Compilation,
    pub(super) libdevice: Option<PathBuf>,
    pub(super) version: Option<PtxVersion>,
}

impl Origin {
    pub(super) fn of(unit: &Unit, session: &Session) -> Option<Self> {
        session.get(Folder::Origins, unit.key()).ok()
    }

    /// `base` with the frontend's libdevice.
    pub(super) fn with_libdevice(&self, base: &Options) -> Options {
        Options { libdevice: self.libdevice.clone().or(base.libdevice.clone()), ..base.clone() }
    }
}

/// Answers the requests of a library on standard input, if these arguments of the program ask for that. `base` says how
/// LLVM is isolated.
pub fn serve(arguments: &[OsString], base: &Options) -> Option<Result<(), Error>> {
    let [first, folder] = arguments else { return None };
    let manner = Manner::ALL.into_iter().find(|manner| first == manner.argument())?;
    let served = Session::open(folder.as_ref()).and_then(|session| {
        let options =
            Options { ptxas: PtxasChoice::Off, libdevice: session.settings.libdevice.clone(), ..base.clone() };
        let server = Server { session, options, ptxas: OnceLock::new() };
        match manner {
            Manner::Once => server.answer(&file::take_output()?),
            Manner::Detaching => command::detach(
                Command::new(&server.session.settings.program).args([Manner::Lasting.argument().as_ref(), &folder[..]]),
            ),
            Manner::Lasting => {
                let replies = file::take_output()?;
                worker::expendably(|| while server.answer(&replies).is_ok() {})
            }
        }
    });
    Some(served.map_err(|source| Error::Read { path: folder.into(), source }))
}

struct Server {
    session: Session,
    options: Options,
    ptxas: OnceLock<Option<Ptxas>>,
}

impl Server {
    fn answer(&self, replies: impl Write) -> io::Result<()> {
        let Self { session, options, .. } = self;
        let reply = match service::receive(io::stdin().lock())? {
            Request::Compile { modules, lazy_modules, options: words } => {
                compile(session, Compilation { modules, options: words }, lazy_modules, options.clone())
            }
            Request::Link(image) => Ok(link(&image)),
            Request::Measure { ptx, is_linked, kernel, most_registers } => {
                self.measure(Source::new("kernel.ptx", ptx), is_linked, &kernel, most_registers)
            }
        };
        let failure = |error| match error {
            Error::NoLibdevice { .. } => Reply::NoLibdevice(error.to_string()),
            _ => Reply::Failed(error.to_string()),
        };
        service::send(replies, &reply.unwrap_or_else(failure))
    }

    fn measure(&self, ptx: Source, is_linked: bool, kernel: &str, most_registers: Option<u32>) -> Result<Reply, Error> {
        let settings = &self.session.settings;
        let find = || Ptxas::find(&PtxasChoice::Path(settings.ptxas.clone()?)).ok()?;
        let ptxas = self.ptxas.get_or_init(find).as_ref().ok_or(Error::NoPtxas)?;
        let text = String::from_utf8_lossy(ptx.bytes());
        // Code for `sm_90a` assembles only for that.
        let target = Module::of_validated([(Default::default(), &ptx)])?.target();
        let gpu = Some(settings.gpu).filter(|&gpu| target.assembles_for(gpu)).unwrap_or(target);
        let is_relocatable = is_linked || Module::DEVICE_RUNTIME.iter().any(|name| text.contains(name));
        let mut flags = vec![if is_relocatable { "-c".to_owned() } else { format!("--entry={kernel}") }];
        flags.extend(most_registers.map(|count| format!("--maxrregcount={count}")));
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        let allowance = Settings::new(&Options::default()).limits.allowance(text.len());
        let usage = ptxas.assemble(Default::default(), &ptx, gpu, &flags, false, allowance)?.usage;
        let own = usage.into_iter().find(|usage| usage.kernel == kernel).ok_or(Error::NoPtxas)?;
        Ok(Reply::Usage { registers: own.registers, local_bytes: own.stack })
    }
}

/// What findings and logs call a module.
pub(super) fn module_name(module: &IrModule, number: usize, count: usize) -> String {
    match (&module.name[..], count) {
        ("", 1) => "<IR>".to_owned(),
        ("", _) => format!("<IR {}>", number + 1),
        (name, _) => format!("<{name}>"),
    }
}

fn compile(
    session: &Session,
    mut compilation: Compilation,
    lazy_modules: Vec<IrModule>,
    mut base: Options,
) -> Result<Reply, Error> {
    let unwritable = |source| Error::Write { path: session.folder().to_owned(), source };
    for module in lazy_modules {
        match as_libdevice(session, &module, &base).map_err(unwritable)? {
            Some(path) => base.libdevice = Some(path),
            None => compilation.modules.push(module),
        }
    }
    let options = match as_libnvvm(&compilation.options, &base) {
        Ok(options) => options,
        Err(error) => return Ok(Reply::InvalidOption(error.to_string())),
    };
    let count = compilation.modules.len();
    for module in compilation.modules.iter_mut().filter(|module| !is_bitcode(&module.bytes)) {
        // A caller may count the NUL of a string.
        module.bytes.pop_if(|last| *last == 0);
    }
    let input =
        |(number, module): (usize, &IrModule)| Input::new(module_name(module, number, count), module.bytes.to_vec());
    let inputs = compilation.modules.iter().enumerate().map(input).collect::<Result<_, _>>()?;
    let Compiled { outcome, frames, version } = driver::compile_to_execute(inputs, &options)?;
    let Some(ptx) = outcome.output() else { return Ok(Reply::Failed(log(&outcome))) };

    let key = Unit::new("", ptx).key();
    session.put(Folder::Frames, key, &frames).map_err(unwritable)?;
    session
        .put(Folder::Origins, key, &Origin { compilation, libdevice: base.libdevice, version })
        .map_err(unwritable)?;
    Ok(Reply::Ptx(String::from_utf8_lossy(ptx).into_owned()))
}

fn log(outcome: &Outcome) -> String {
    let errors = outcome.diagnostics().iter().filter(|finding| finding.is_error());
    errors.map(|error| outcome.render(error, false) + "\n").collect()
}

/// The path of a copy of the module, if it is libdevice. Only reading it tells, so the session keeps the answer.
fn as_libdevice(session: &Session, module: &IrModule, options: &Options) -> io::Result<Option<PathBuf>> {
    const FUNCTION: &[u8] = b"@__nv_sinf(";
    let key = Key::of_bytes(&module.bytes);
    let is_libdevice = match session.get(Folder::LazyModules, key) {
        Ok(answer) => answer,
        Err(_) if !is_bitcode(&module.bytes) => false,
        Err(_) => {
            let text = Input::new("lazy.bc", module.bytes.to_vec()).and_then(|input| driver::upgrade(input, options));
            let text = text.map_err(io::Error::other)?;
            let mut lines = text.output().unwrap_or_default().split(|&byte| byte == b'\n');
            lines.any(|line| line.starts_with(b"define ") && memchr::memmem::find(line, FUNCTION).is_some())
        }
    };
    session.put(Folder::LazyModules, key, &is_libdevice)?;
    is_libdevice.then(|| session.put_bytes(Folder::LazyModules, format_args!("{key}.bc"), &module.bytes)).transpose()
}

fn link(image: &Image) -> Reply {
    let line = |(location, error): machine::LocatedError| match location {
        Some(location) => format!("{location}: error: {}\n", error.message()),
        None => format!("error: {}\n", error.message()),
    };
    match Module::link_as_driver(image.texts(), Vec::new()) {
        Ok(_) => Reply::Linked,
        Err(machine::Error::InvalidPtx(errors)) => Reply::Failed(errors.into_iter().map(line).collect()),
        Err(error) => Reply::Failed(error.to_string()),
    }
}
