//! What stands for a cubin and for LTO-IR: texts of PTX, which the driver links. No real driver or linker takes it.

use ptxgen_ptx::target::Gpu;
use serde::{Deserialize, Serialize};

use crate::fatbin;
use crate::session::{Key, encode};

/// It ends with the version of the format, since frontends keep images in their caches.
const MAGIC: &[u8; 8] = b"\x7fPTXGEN\x01";
/// The magic number, and then the size of the rest.
pub const HEADER_BYTES: usize = 16;
/// The most that an image or a text in it may have.
pub const MOST_BYTES: u64 = 1 << 30;

const ELF_MAGIC: &[u8] = b"\x7fELF";
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
const LTO_IR_MAGIC: &[u8] = b"\xed\x43\x4e\x7f";

/// One text of PTX.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    pub name: String,
    pub ptx: String,
}

impl Unit {
    /// The text ends at its first NUL. Frontends strip the blanks at its end, so those do not count.
    pub fn new(name: &str, ptx: &[u8]) -> Self {
        let text = ptx.split(|&byte| byte == 0).next().unwrap_or_default();
        Self { name: name.to_owned(), ptx: String::from_utf8_lossy(text).trim_end().to_owned() + "\n" }
    }

    /// By its text alone.
    pub fn key(&self) -> Key {
        Key::of_bytes(self.ptx.as_bytes())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub units: Vec<Unit>,
    /// What `-maxrregcount` has said.
    pub most_registers: Option<u32>,
}

/// Why some bytes give no image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unusable {
    /// It is a cubin, an object, an archive or LTO-IR, or a fatbin of nothing else.
    NoPtx,
    /// It is a fatbin whose PTX is all for other GPUs.
    OtherGpu,
    Damaged,
}

/// The size of an image or a fatbin that starts with these bytes. Anything else has its size nowhere.
pub fn stated_size(header: &[u8]) -> Option<u64> {
    match header.strip_prefix(MAGIC) {
        Some(rest) => Some(u64::from_le_bytes(*rest.first_chunk()?).saturating_add(HEADER_BYTES as u64)),
        None => fatbin::stated_size(header),
    }
}

/// Whether it is one of NVIDIA's formats of compiled code.
pub fn is_machine_code(bytes: &[u8]) -> bool {
    [ELF_MAGIC, ARCHIVE_MAGIC, LTO_IR_MAGIC].iter().any(|magic| bytes.starts_with(magic))
}

/// Whether it is an archive of the device runtime, whose functions for cooperative groups the device supplies itself.
pub fn is_device_runtime(name: &str, bytes: &[u8]) -> bool {
    bytes.starts_with(ARCHIVE_MAGIC) && name.contains("cudadevrt")
}

impl Image {
    pub fn of_ptx(name: &str, ptx: &[u8]) -> Self {
        Self { units: vec![Unit::new(name, ptx)], most_registers: None }
    }

    /// Reads an image, a fatbin or PTX. The name is for PTX, which has none of its own.
    pub fn read(name: &str, bytes: &[u8], gpu: Gpu) -> Result<Self, Unusable> {
        if bytes.starts_with(MAGIC) {
            let rest = bytes.get(HEADER_BYTES..).ok_or(Unusable::Damaged)?;
            postcard::from_bytes(rest).map_err(|_| Unusable::Damaged)
        } else if fatbin::stated_size(bytes).is_some() {
            Ok(Self::of_ptx(name, &fatbin::ptx(bytes, gpu)?))
        } else if is_machine_code(bytes) {
            Err(Unusable::NoPtx)
        } else {
            Ok(Self::of_ptx(name, bytes))
        }
    }

    /// Each with its name.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.units.iter().map(|unit| (&unit.name[..], &unit.ptx[..]))
    }

    /// Links another image to it.
    pub fn append(&mut self, other: Self) {
        self.units.extend(other.units);
        self.most_registers = self.most_registers.or(other.most_registers);
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let rest = encode(self);
        [&MAGIC[..], &(rest.len() as u64).to_le_bytes(), &rest].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_states_its_size_and_comes_back_whole() {
        let mut image = Image::of_ptx("a", b".version 7.0\0junk");
        image.append(Image { most_registers: Some(40), ..Image::of_ptx("b", b"// b \n\n") });
        let bytes = image.to_bytes();
        assert_eq!(stated_size(&bytes[..HEADER_BYTES]), Some(bytes.len() as u64));
        assert_eq!(Image::read("", &bytes, Gpu::DEFAULT), Ok(image.clone()));
        assert_eq!([&image.units[0].ptx, &image.units[1].ptx], [".version 7.0\n", "// b\n"]);
        for end in MAGIC.len()..bytes.len() {
            assert_eq!(Image::read("", &bytes[..end], Gpu::DEFAULT), Err(Unusable::Damaged));
        }
    }
}
