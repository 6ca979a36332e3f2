//! Inputs as users give them, and how their bytes become text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::diagnostic::Source;
use crate::error::Error;

/// The largest input, in bytes. It leaves room for 32-bit offsets after any decoding.
const MOST_BYTES: u64 = 1 << 30;

/// LLVM IR as text or bitcode, or PTX, with the name by which diagnostics call it.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
}

impl Input {
    /// An input that is already in memory. It fails above 1 GiB.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let name = name.into();
        let bytes = bytes.into();
        within_limit(bytes.len() as u64).map_err(|source| Error::Read { path: name.as_str().into(), source })?;
        Ok(Self { name, bytes })
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut bytes = Vec::new();
        let (name, result) = if path == Path::new("-") {
            ("<stdin>".into(), io::stdin().take(MOST_BYTES + 1).read_to_end(&mut bytes))
        } else {
            let result = File::open(path).and_then(|file| {
                let size = file.metadata()?.len();
                within_limit(size)?;
                bytes.reserve(size as usize);
                file.take(MOST_BYTES + 1).read_to_end(&mut bytes)
            });
            (path.to_string_lossy(), result)
        };
        result.map_err(|source| Error::Read { path: path.to_owned(), source })?;
        let input = Self::new(name, bytes)?;
        // A pull request can put a link to any file in the place of a module, and a syntax error would quote that file.
        let is_renamed = || path.canonicalize().is_ok_and(|real| !is_named_as_module(&real));
        if is_named_as_module(path) && path.is_symlink() && is_renamed() {
            input.require_module(path)?;
        }
        Ok(input)
    }

    /// Refuses a file that has no sign of being IR or PTX, and quotes nothing of it.
    pub(crate) fn require_module(&self, path: &Path) -> Result<(), Error> {
        const LINE_STARTS: [&str; 6] =
            ["; ModuleID", "target triple", "target datalayout", "define ", "declare ", ".version"];
        let text = encoding_rs::UTF_8.decode(&self.bytes).0;
        let is_of_module = |line: &str| LINE_STARTS.iter().any(|start| line.trim_start().starts_with(start));
        if super::is_bitcode(&self.bytes) || text.lines().any(is_of_module) {
            return Ok(());
        }
        Err(Error::Read { path: path.to_owned(), source: io::Error::other("it leads to neither LLVM IR nor PTX") })
    }

    /// Whether it is PTX: by its extension, or without a known one by how it starts.
    pub(crate) fn is_ptx(&self) -> bool {
        match Path::new(&self.name).extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "ptx" => true,
            Some(extension) if extension == "ll" || extension == "bc" => false,
            _ => {
                let (start, ..) = encoding_rs::UTF_8.decode(&self.bytes[..self.bytes.len().min(1024)]);
                [".", "//"].iter().any(|mark| start.trim_start().starts_with(mark))
                    || (start.trim_start().starts_with("/*") && start.contains(".version"))
            }
        }
    }

    /// IR for LLVM. Without a byte order mark the bytes stay as they are, because they may be
    /// bitcode, and a string constant may hold any byte.
    pub(crate) fn into_ir(mut self) -> Source {
        match encoding_rs::Encoding::for_bom(&self.bytes) {
            Some((encoding, mark)) if encoding == encoding_rs::UTF_8 => drop(self.bytes.drain(..mark)),
            Some((encoding, _)) => self.bytes = encoding.decode(&self.bytes).0.into_owned().into_bytes(),
            None => {}
        }
        Source::new(self.name, self.bytes)
    }

    /// PTX for the validator. A byte order mark stays, as U+FEFF, since ptxas refuses it.
    pub(crate) fn into_ptx(self) -> String {
        let encoding = encoding_rs::Encoding::for_bom(&self.bytes).map_or(encoding_rs::UTF_8, |(encoding, _)| encoding);
        String::from_utf8(self.bytes)
            .unwrap_or_else(|error| encoding.decode_without_bom_handling(error.as_bytes()).0.into_owned())
    }
}

pub(crate) fn is_named_as_module(path: &Path) -> bool {
    path.extension().is_some_and(|found| ["ll", "bc", "ptx"].iter().any(|known| found.eq_ignore_ascii_case(known)))
}

fn within_limit(size: u64) -> io::Result<()> {
    if size > MOST_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the limit of 1 GiB"));
    }
    Ok(())
}
