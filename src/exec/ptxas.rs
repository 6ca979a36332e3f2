//! The program in the place of ptxas, for Triton. It validates PTX, and writes it as an image where a cubin is expected.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use ptxgen_dropin::image::Image;

use crate::driver::{self, Outcome};
use crate::error::Error;
use crate::files::{Input, write_atomically};
use crate::settings::{Options, PtxasChoice};

/// The name of the link by which it is started.
pub(super) const NAME: &str = "ptxas";
/// A frontend takes the version of its PTX from the release, and may key its cache on the whole text.
const VERSION: &str = concat!("ptxgen ", env!("CARGO_PKG_VERSION"), ", in the place of ptxas, release 12.9, V12.9.0\n");
const OUTPUT: [&str; 2] = ["-o", "--output-file"];
const REGISTERS: [&str; 2] = ["-maxrregcount", "--maxrregcount"];

/// Whether a program that was started by this name is to act as ptxas.
pub fn is_ptxas(program: &OsStr) -> bool {
    Path::new(program).file_name() == Some(NAME.as_ref())
}

/// Takes the arguments of ptxas, and returns what to print and the findings. The output is written unless one is an error.
pub fn stand_in_for_ptxas(arguments: &[OsString]) -> Result<(&'static str, Outcome), Error> {
    let mut input = None;
    let mut output = PathBuf::from("elf.o");
    let mut most_registers = None;
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let (name, attached) = text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value)));
        let mut value = || attached.map(OsString::from).or_else(|| words.next().cloned()).unwrap_or_default();
        match name {
            "--version" | "-V" => return Ok((VERSION, Outcome::default())),
            _ if OUTPUT.contains(&name) => output = value().into(),
            _ if REGISTERS.contains(&name) => most_registers = value().to_str().and_then(|count| count.parse().ok()),
            // The value of another option is no file.
            _ if !text.starts_with('-') && Path::new(word).is_file() => input = Some(word),
            _ => {}
        }
    }
    let Input { bytes, .. } = Input::read(input.ok_or_else(|| Error::usage("there is no file of PTX to assemble"))?)?;
    let image = Image { most_registers, ..Image::of_ptx("<PTX>", &bytes) };
    let options = Options { ptxas: PtxasChoice::Off, relocatable: true, ..Options::default() };
    let input = Input::new("input.ptx", image.units[0].ptx.clone());
    let outcome = driver::check([input], &options)?.next().transpose()?.unwrap_or_default();
    if !outcome.diagnostics().iter().any(|finding| finding.is_error()) {
        write_atomically(output, &image.to_bytes())?;
    }
    Ok(("", outcome))
}
