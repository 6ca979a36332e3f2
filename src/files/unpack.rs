//! The modules of IR in an input, which may be an archive, an object file, or several texts in a row.

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};

use super::Input;
use super::offload::{self, BUNDLE, Image};
use crate::diagnostic::{Diagnostic, Part, Rule, Source};
use crate::target::Gpu;

/// What clang and rustc call the section with an object's own module.
const OWN_SECTIONS: [&str; 3] = [".llvm.lto", ".llvmbc", "__bitcode"];
const GET_BITCODE: &str = "have the compiler write IR for the GPU: `-emit-llvm`, `-flto` or `-foffload-lto` for clang, `-C linker-plugin-lto` for rustc";

/// Whether the bytes start as bitcode does, bare or in Apple's wrapper.
pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

impl Input {
    /// Where an object has code for several GPUs, `gpu` chooses.
    pub(crate) fn into_modules(self, gpu: Option<Gpu>) -> Result<Vec<Source>, Box<Diagnostic>> {
        let name = &self.name;
        let refuse = |why: String, help: &str| {
            Box::new(Diagnostic::error(Rule::InvalidBitcode, format!("cannot link {name}: {why}")).with_help(help))
        };
        let damaged = |error: object::Error| refuse(error.to_string(), "check that the file is whole");
        if self.bytes.starts_with(&object::archive::THIN_MAGIC) {
            let help = "name its members, or make the archive without `--thin`";
            return Err(refuse("it is a thin archive, which only names other files".to_owned(), help));
        }
        if !self.bytes.starts_with(&object::archive::MAGIC) {
            return match embedded(&self.bytes, gpu).map_err(|why| refuse(why, GET_BITCODE))? {
                modules if modules.is_empty() => Ok(split(self.into_ir())),
                modules => Ok(modules.into_iter().map(|bytes| Source::new(name, bytes)).collect()),
            };
        }
        let mut sources = Vec::new();
        for member in ArchiveFile::parse(&self.bytes[..]).map_err(damaged)?.members() {
            let member = member.map_err(damaged)?;
            let bytes = member.data(&self.bytes[..]).map_err(damaged)?;
            let own = String::from_utf8_lossy(member.name());
            let modules = if is_bitcode(bytes) { Ok(vec![bytes]) } else { embedded(bytes, gpu) };
            let modules = modules.map_err(|why| refuse(format!("in its member {own}, {why}"), GET_BITCODE))?;
            let source = |bytes| Source::part(format!("{name}({own})"), Part::Member(name.clone()), bytes);
            sources.extend(modules.into_iter().map(source));
        }
        if sources.is_empty() {
            return Err(refuse("none of its members holds LLVM bitcode".to_owned(), GET_BITCODE));
        }
        Ok(sources)
    }
}

/// The bitcode in an object file or in a container of clang's. Device code wins over the object's own.
fn embedded(bytes: &[u8], gpu: Option<Gpu>) -> Result<Vec<&[u8]>, String> {
    let Ok(file) = object::File::parse(bytes) else { return offload::choose(offload::images(bytes)?, gpu) };
    let mut images = Vec::new();
    let mut own = Vec::new();
    for section in file.sections() {
        let (Ok(name), Ok(data)) = (section.name(), section.data()) else { continue };
        match name.strip_prefix(BUNDLE) {
            Some(target) => images.extend(Image::of_bundle(target, data)),
            None if name == ".llvm.offloading" => images.extend(offload::images(data)?),
            None => own.extend((OWN_SECTIONS.contains(&name) && is_bitcode(data)).then_some(data)),
        }
    }
    if images.is_empty() { Ok(own.into_iter().take(1).collect()) } else { offload::choose(images, gpu) }
}

/// Numba joins a kernel's module and those of its helpers into one text. Each starts with `; ModuleID` and has a
/// triple, which no single module states twice.
fn split(whole: Source) -> Vec<Source> {
    let text = whole.bytes();
    let mut starts = vec![0];
    let has_triple = |text: &[u8]| memchr::memmem::find(text, b"\ntarget triple").is_some();
    let marks = memchr::memmem::find_iter(text, b"\n; ModuleID = ").map(|at| at + 1).filter(|_| !is_bitcode(text));
    let bounds: Vec<_> = [0].into_iter().chain(marks).chain([text.len()]).collect();
    if bounds.len() > 2 {
        starts.extend(bounds.windows(2).filter(|part| has_triple(&text[part[0]..part[1]])).map(|part| part[0]).skip(1));
    }
    if starts.len() == 1 {
        return vec![whole];
    }
    starts.push(text.len());
    let part = |part: &[usize]| Source::part(&whole.name, Part::Below(whole.line_of(part[0])), &text[part[0]..part[1]]);
    starts.windows(2).map(part).collect()
}
