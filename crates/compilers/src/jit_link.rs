//! The functions of `nvJitLink.h`. A link checks its texts of PTX against each other, and gives them as one image.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use ptxgen_dropin::c::{In, NullPointer, Out, Text};
use ptxgen_dropin::image::{self, Image, Unusable};
use ptxgen_dropin::journal::{self, Unsupported};
use ptxgen_dropin::service::{self, Reply, Request};
use ptxgen_dropin::session::Session;

use crate::call::{Failure, Handles, Output, export};
use crate::real_nvrtc;

/// Beside `-arch`, `-maxrregcount` and `-ptx`. They tune a compiler, and the PTX has been compiled already.
const IGNORED_OPTIONS: [&str; 26] = [
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-Xptxas",
    "-device-stack-protector",
    "-fma",
    "-ftz",
    "-g",
    "-jump-table-density",
    "-kernels-used",
    "-lineinfo",
    "-lto",
    "-no-cache",
    "-nodlto",
    "-optimize-unused-variables",
    "-prec-div",
    "-prec-sqrt",
    "-r",
    "-split-compile",
    "-split-compile-extended",
    "-time",
    "-variables-used",
    "-verbose",
    "-Xnvvm",
    "-Ofast-compile",
];

/// An `nvJitLinkResult`.
#[derive(Clone, Copy)]
enum Error {
    UnrecognisedOption = 1,
    MissingArch = 2,
    InvalidInput = 3,
    PtxCompile = 4,
    Internal = 6,
}

type Status = Result<(), Error>;

impl Failure for Error {
    const INTERNAL: Self = Self::Internal;

    fn code(self) -> i32 {
        self as i32
    }
}

impl From<NullPointer> for Error {
    fn from(_: NullPointer) -> Self {
        Self::InvalidInput
    }
}

#[derive(Default)]
struct Link {
    image: Image,
    has_arch: bool,
    /// Whether the caller wants PTX, which may leave symbols undefined.
    wants_ptx: bool,
    is_complete: bool,
    errors: String,
}

static LINKS: Handles<Link> = Handles::new();

fn with_link(handle: u64, work: impl FnOnce(&mut Link) -> Status) -> Status {
    LINKS.with(handle, work).ok_or(Error::InvalidInput)?
}

impl Link {
    fn fail(&mut self, error: Error, text: &str) -> Status {
        self.errors += text;
        self.errors.push('\n');
        Err(error)
    }

    fn configure(&mut self, options: Vec<String>) -> Status {
        for option in options {
            match option.split_once('=').unwrap_or((&option, "")) {
                ("-arch", _) => self.has_arch = true,
                ("-maxrregcount", count) => self.image.most_registers = count.parse().ok(),
                ("-ptx", _) => self.wants_ptx = true,
                (name, _) if IGNORED_OPTIONS.contains(&name) => {}
                _ => return self.fail(Error::UnrecognisedOption, &format!("unknown option `{option}`")),
            }
        }
        if self.has_arch { Ok(()) } else { self.fail(Error::MissingArch, "there is no `-arch`") }
    }

    /// The bytes tell their own type.
    fn add(&mut self, name: &str, bytes: &[u8]) -> Status {
        let gpu = Session::current().ok_or(Error::Internal)?.settings.gpu;
        if image::is_device_runtime(name, bytes) {
            return Ok(());
        }
        match Image::read(name, bytes, gpu) {
            Ok(mut image) => {
                if let ([only], false) = (&mut image.units[..], name.is_empty()) {
                    name.clone_into(&mut only.name);
                }
                self.image.append(image);
                Ok(())
            }
            Err(Unusable::Damaged) => self.fail(Error::InvalidInput, &format!("`{name}` is damaged")),
            Err(unusable) => {
                let is_for_other = unusable == Unusable::OtherGpu;
                journal::report_unsupported(if is_for_other {
                    Unsupported::OtherGpu
                } else {
                    Unsupported::MachineCode
                });
                self.fail(Error::InvalidInput, &format!("`{name}` holds no PTX for {gpu}, and ptxgen links only PTX"))
            }
        }
    }

    fn complete(&mut self) -> Status {
        if !self.wants_ptx
            && let Reply::Failed(log) = service::call(&Request::Link(self.image.clone()))
        {
            return self.fail(Error::PtxCompile, &log);
        }
        self.is_complete = true;
        Ok(())
    }

    fn cubin(&self) -> Result<Output, Error> {
        self.is_complete.then(|| Output::of_bytes(self.image.to_bytes())).ok_or(Error::InvalidInput)
    }

    /// Several texts follow one another, so that is for reading only.
    fn ptx(&self) -> Result<Output, Error> {
        let text = || self.image.units.iter().map(|unit| &unit.ptx[..]).collect::<String>();
        (self.is_complete && self.wants_ptx).then(|| Output::of_text(&text())).ok_or(Error::InvalidInput)
    }
}

export!(
    /// That of the toolkit whose NVRTC the process would use, so that a frontend sees one release.
    fn nvJitLinkVersion(major: Out<u32>, minor: Out<u32>) -> Status {
        let [first, second] = if real_nvrtc::is_of_release_12() { [12, 9] } else { [13, 5] };
        major.set(first)?;
        Ok(minor.set(second)?)
    }
);

export!(
    const RELEASES: () = [
        "12_0", "12_1", "12_2", "12_3", "12_4", "12_5", "12_6", "12_8", "12_9", "13_0", "13_1", "13_2", "13_3", "13_4",
        "13_5",
    ];

    /// There is a handle on failure too, for its log.
    fn nvJitLinkCreate(handle: Out<u64>, count: u32, options: In<Text>) -> Status {
        let options = options.to_vec(count as usize)?.into_iter().map(Text::get).collect::<Result<_, _>>()?;
        let mut link = Link::default();
        let status = link.configure(options);
        handle.require()?.set(LINKS.add(link))?;
        status
    }

    fn nvJitLinkDestroy(handle: Out<u64>) -> Status {
        LINKS.remove(handle.as_in().get()?).ok_or(Error::InvalidInput)?;
        Ok(handle.set(0)?)
    }

    fn nvJitLinkAddData(handle: u64, _type: i32, bytes: In<u8>, size: usize, name: Text) -> Status {
        with_link(handle, |link| link.add(&name.get().unwrap_or_default(), &bytes.to_vec(size)?))
    }

    fn nvJitLinkAddFile(handle: u64, _type: i32, path: Text) -> Status {
        with_link(handle, |link| match std::fs::read(OsStr::from_bytes(&path.to_bytes()?)) {
            Ok(bytes) => link.add(&path.get()?, &bytes),
            Err(error) => link.fail(Error::InvalidInput, &format!("cannot read `{}`: {error}", path.get()?)),
        })
    }

    fn nvJitLinkComplete(handle: u64) -> Status {
        with_link(handle, Link::complete)
    }

    fn nvJitLinkGetLinkedCubinSize(handle: u64, size: Out<usize>) -> Status {
        with_link(handle, |link| Ok(link.cubin()?.give_size(size)?))
    }

    fn nvJitLinkGetLinkedCubin(handle: u64, buffer: Out<u8>) -> Status {
        with_link(handle, |link| Ok(link.cubin()?.give(buffer)?))
    }

    fn nvJitLinkGetLinkedLTOIRSize(handle: u64, size: Out<usize>) -> Status {
        nvJitLinkGetLinkedCubinSize(handle, size)
    }

    fn nvJitLinkGetLinkedLTOIR(handle: u64, buffer: Out<u8>) -> Status {
        nvJitLinkGetLinkedCubin(handle, buffer)
    }

    fn nvJitLinkGetLinkedPtxSize(handle: u64, size: Out<usize>) -> Status {
        with_link(handle, |link| Ok(link.ptx()?.give_size(size)?))
    }

    fn nvJitLinkGetLinkedPtx(handle: u64, buffer: Out<u8>) -> Status {
        with_link(handle, |link| Ok(link.ptx()?.give(buffer)?))
    }

    fn nvJitLinkGetErrorLogSize(handle: u64, size: Out<usize>) -> Status {
        with_link(handle, |link| Ok(Output::of_text(&link.errors).give_size(size)?))
    }

    fn nvJitLinkGetErrorLog(handle: u64, buffer: Out<u8>) -> Status {
        with_link(handle, |link| Ok(Output::of_text(&link.errors).give(buffer)?))
    }

    fn nvJitLinkGetInfoLogSize(handle: u64, size: Out<usize>) -> Status {
        with_link(handle, |_| Ok(Output::of_text("").give_size(size)?))
    }

    fn nvJitLinkGetInfoLog(handle: u64, buffer: Out<u8>) -> Status {
        with_link(handle, |_| Ok(Output::of_text("").give(buffer)?))
    }
);
