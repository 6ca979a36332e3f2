//! The PTX in a fatbin. The layout is that which LLVM's offloading wrapper and ZLUDA's sources show.

use std::io::Read;

use ptxgen_ptx::target::{Gpu, Suffix};

use crate::image::{MOST_BYTES, Unusable};

const MAGIC: u64 = 0xba55_ed50;
const KIND_PTX: u64 = 1;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;

/// A number in a header.
struct Field {
    offset: usize,
    bytes: usize,
}

impl Field {
    const MAGIC: Self = Self { offset: 0, bytes: 4 };
    const HEADER_BYTES: Self = Self { offset: 6, bytes: 2 };
    const ENTRIES_BYTES: Self = Self { offset: 8, bytes: 8 };

    const KIND: Self = Self { offset: 0, bytes: 2 };
    const ENTRY_HEADER_BYTES: Self = Self { offset: 4, bytes: 4 };
    const PADDED_BYTES: Self = Self { offset: 8, bytes: 8 };
    const COMPRESSED_BYTES: Self = Self { offset: 16, bytes: 4 };
    const GPU: Self = Self { offset: 28, bytes: 4 };
    const FLAGS: Self = Self { offset: 40, bytes: 8 };
    const UNCOMPRESSED_BYTES: Self = Self { offset: 56, bytes: 8 };

    fn of(&self, header: &[u8]) -> Option<u64> {
        let bytes = header.get(self.offset..self.offset + self.bytes)?;
        Some(bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}

struct Entry<'a> {
    header: &'a [u8],
    payload: &'a [u8],
}

pub(crate) fn stated_size(header: &[u8]) -> Option<u64> {
    Field::MAGIC.of(header).filter(|&magic| magic == MAGIC)?;
    Some(Field::HEADER_BYTES.of(header)?.saturating_add(Field::ENTRIES_BYTES.of(header)?))
}

fn entries(fatbin: &[u8]) -> Option<Vec<Entry<'_>>> {
    let mut rest = fatbin.get(Field::HEADER_BYTES.of(fatbin)? as usize..stated_size(fatbin)? as usize)?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let (header, after) = rest.split_at_checked(Field::ENTRY_HEADER_BYTES.of(rest)? as usize)?;
        let (payload, after) = after.split_at_checked(Field::PADDED_BYTES.of(header)? as usize)?;
        entries.push(Entry { header, payload });
        rest = after;
    }
    Some(entries)
}

impl Entry<'_> {
    fn text(&self) -> Option<Vec<u8>> {
        let flags = Field::FLAGS.of(self.header)?;
        if flags & (FLAG_LZ4 | FLAG_ZSTD) == 0 {
            return Some(self.payload.to_vec());
        }
        let compressed = self.payload.get(..Field::COMPRESSED_BYTES.of(self.header)? as usize)?;
        let size = Field::UNCOMPRESSED_BYTES.of(self.header).filter(|&size| size <= MOST_BYTES)?;
        if flags & FLAG_LZ4 != 0 {
            return lz4_flex::block::decompress(compressed, size as usize).ok();
        }
        let mut text = Vec::new();
        ruzstd::decoding::StreamingDecoder::new(compressed).ok()?.take(size).read_to_end(&mut text).ok()?;
        Some(text)
    }
}

/// The GPU after the first `.target` that names one.
fn target(ptx: &[u8]) -> Option<Gpu> {
    let mut lines = ptx.split(|&byte| byte == b'\n').filter_map(|line| str::from_utf8(line).ok());
    lines.find_map(|line| line.trim().strip_prefix(".target")?.split(',').next()?.trim().parse().ok())
}

/// The newest PTX that a driver would take for this GPU.
pub(crate) fn ptx(fatbin: &[u8], gpu: Gpu) -> Result<Vec<u8>, Unusable> {
    let mut entries = entries(fatbin).ok_or(Unusable::Damaged)?;
    entries.retain(|entry| Field::KIND.of(entry.header) == Some(KIND_PTX));
    let number = |entry: &Entry<'_>| Field::GPU.of(entry.header).unwrap_or(0);
    let mut best: Option<(Gpu, Vec<u8>)> = None;
    for entry in entries.iter().filter(|entry| number(entry) <= gpu.number().into()) {
        let text = entry.text().ok_or(Unusable::Damaged)?;
        let target = target(&text).ok_or(Unusable::Damaged)?;
        let rank = |gpu: Gpu| (gpu.number(), gpu.suffix() == Suffix::Architecture);
        if target.runs_on(gpu) && best.as_ref().is_none_or(|(other, _)| rank(*other) < rank(target)) {
            best = Some((target, text));
        }
    }
    best.map(|(_, text)| text).ok_or(if entries.is_empty() { Unusable::NoPtx } else { Unusable::OtherGpu })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(kind: u16, gpu: &str, is_compressed: bool) -> Vec<u8> {
        let text = format!(".version 8.0\n.target sm_{gpu}\n");
        let payload = if is_compressed { lz4_flex::block::compress(text.as_bytes()) } else { text.clone().into() };
        let mut header = [0; 64];
        let mut set = |field: Field, value: u64| {
            header[field.offset..][..field.bytes].copy_from_slice(&value.to_le_bytes()[..field.bytes]);
        };
        set(Field::KIND, kind.into());
        set(Field::ENTRY_HEADER_BYTES, 64);
        set(Field::PADDED_BYTES, payload.len() as u64);
        set(Field::COMPRESSED_BYTES, payload.len() as u64);
        set(Field::GPU, gpu.trim_end_matches('a').parse().unwrap());
        set(Field::FLAGS, if is_compressed { FLAG_LZ4 } else { 0 });
        set(Field::UNCOMPRESSED_BYTES, text.len() as u64);
        [&header[..], &payload].concat()
    }

    fn fatbin(entries: &[Vec<u8>]) -> Vec<u8> {
        let entries = entries.concat();
        [&[0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0][..], &(entries.len() as u64).to_le_bytes(), &entries].concat()
    }

    fn chosen(fatbin: &[u8], gpu: &str) -> Result<String, Unusable> {
        ptx(fatbin, gpu.parse().unwrap()).map(|text| target(&text).unwrap().to_string())
    }

    #[test]
    fn the_newest_ptx_that_runs_is_taken() {
        let all = fatbin(&[entry(1, "70", false), entry(2, "86", false), entry(1, "90a", true), entry(1, "80", true)]);
        assert_eq!(chosen(&all, "sm_75").unwrap(), "sm_70");
        assert_eq!(chosen(&all, "sm_86").unwrap(), "sm_80");
        assert_eq!(chosen(&all, "sm_90").unwrap(), "sm_90a");
        assert_eq!(chosen(&all, "sm_100").unwrap(), "sm_80");
        assert_eq!(chosen(&all, "sm_60"), Err(Unusable::OtherGpu));
        assert_eq!(chosen(&fatbin(&[entry(2, "80", false)]), "sm_80"), Err(Unusable::NoPtx));
    }

    #[test]
    fn no_damage_causes_a_panic() {
        let whole = fatbin(&[entry(1, "80", true), entry(1, "70", false)]);
        for at in 0..whole.len() {
            assert_eq!(ptx(&whole[..at], "sm_80".parse().unwrap()), Err(Unusable::Damaged));
            for byte in [0, 0x80, 0xff] {
                let mut damaged = whole.clone();
                damaged[at] = byte;
                let _ = ptx(&damaged, "sm_80".parse().unwrap());
            }
        }
    }
}
