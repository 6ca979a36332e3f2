//! The DWARF of the pieces of a module. Their entries become those of one compile unit, so a type that several pieces
//! use is described several times.
//!
//! That unit has one table of abbreviations, and one numbering of files. So each entry is written anew, with two bytes
//! for its abbreviation and for any file. Its offset is then known before those numbers are.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Hole, Numbers, Template};

const SECTION: &str = "\n\t.section\t.debug_";
/// `DW_AT_decl_file` and `DW_AT_call_file`.
const FILE_ATTRIBUTES: [u64; 2] = [0x3a, 0x58];
/// Before version 5: the length, the version, the offset of the abbreviations and the size of an address.
const HEADER_BYTES: usize = 11;
const BYTES_IN_LINE: usize = 40;

mod form {
    pub(super) const ADDRESS: u64 = 0x01;
    pub(super) const BLOCK2: u64 = 0x03;
    pub(super) const BLOCK4: u64 = 0x04;
    pub(super) const DATA2: u64 = 0x05;
    pub(super) const DATA4: u64 = 0x06;
    pub(super) const DATA8: u64 = 0x07;
    pub(super) const STRING: u64 = 0x08;
    pub(super) const BLOCK: u64 = 0x09;
    pub(super) const BLOCK1: u64 = 0x0a;
    pub(super) const DATA1: u64 = 0x0b;
    pub(super) const FLAG: u64 = 0x0c;
    pub(super) const SIGNED: u64 = 0x0d;
    pub(super) const UNSIGNED: u64 = 0x0f;
    pub(super) const REFERENCE: u64 = 0x13;
    pub(super) const SECTION_OFFSET: u64 = 0x17;
    pub(super) const EXPRESSION: u64 = 0x18;
    pub(super) const PRESENT: u64 = 0x19;
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Unit {
    /// Each as it is encoded, without its code.
    pub(super) abbreviations: Vec<Vec<u8>>,
    /// The header after its length, and the entry of the unit itself. With their size, which includes that length.
    head: (Template, usize),
    /// All other entries, and their size.
    pub(super) entries: (Template, usize),
    /// Its part of `.debug_loc`.
    locations: Template,
}

/// The contents of a section. The bytes of a symbol are zero.
#[derive(Default)]
struct Data<'t> {
    bytes: Vec<u8>,
    /// The offset, the width and the text of each.
    symbols: Vec<(usize, usize, &'t str)>,
}

impl<'t> Data<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let mut data = Self::default();
        let mut rest = text;
        while !rest.is_empty() {
            if let Some((byte, length)) = single_byte(rest.as_bytes()) {
                data.bytes.push(byte);
                rest = &rest[length..];
                continue;
            }
            let line;
            (line, rest) = rest.split_once('\n').unwrap_or((rest, ""));
            let Some((bits, values)) =
                line.split("//").next()?.trim().strip_prefix(".b").and_then(|rest| rest.split_once(' '))
            else {
                (!line.trim_end().ends_with(':')).then_some(())?;
                continue;
            };
            let width = bits.parse::<usize>().ok().filter(|bits| [8, 16, 32, 64].contains(bits))? / 8;
            for value in values.split(',').map(str::trim) {
                let number = value.parse::<i128>().ok();
                data.symbols.extend(number.is_none().then_some((data.bytes.len(), width, value)));
                data.bytes.extend(&number.unwrap_or(0).to_le_bytes()[..width]);
            }
        }
        Some(data)
    }
}

/// If the first line is one byte, as nearly all are, that byte and the length of the line.
fn single_byte(text: &[u8]) -> Option<(u8, usize)> {
    const START: &[u8] = b".b8 ";
    let mut byte = 0_u8;
    for (count, &next) in text.strip_prefix(START)?.iter().enumerate() {
        match next {
            b'0'..=b'9' => byte = byte.checked_mul(10)?.checked_add(next - b'0')?,
            b'\n' if count > 0 => return Some((byte, START.len() + count + 1)),
            _ => break,
        }
    }
    None
}

struct Reader<'b> {
    bytes: &'b [u8],
    at: usize,
}

impl Reader<'_> {
    fn fixed(&mut self, size: usize) -> Option<u64> {
        let bytes = self.bytes.get(self.at..)?.get(..size)?;
        self.at += size;
        Some(bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn leb(&mut self) -> Option<u64> {
        let rest = self.bytes.get(self.at..)?;
        let bytes = &rest[..=rest.iter().position(|&byte| byte < 0x80)?];
        self.at += bytes.len();
        Some(bytes.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f)))
    }

    /// `None` for a form that refers to something that the join would move.
    fn skip(&mut self, form: u64, address_bytes: u64) -> Option<()> {
        let size = match form {
            form::PRESENT => 0,
            form::DATA1 | form::FLAG => 1,
            form::DATA2 => 2,
            form::DATA4 | form::SECTION_OFFSET => 4,
            form::DATA8 => 8,
            form::ADDRESS => address_bytes,
            form::SIGNED | form::UNSIGNED => self.leb().map(|_| 0)?,
            form::STRING => memchr::memchr(0, self.bytes.get(self.at..)?)? as u64 + 1,
            form::BLOCK1 => self.fixed(1)?,
            form::BLOCK2 => self.fixed(2)?,
            form::BLOCK4 => self.fixed(4)?,
            form::BLOCK | form::EXPRESSION => self.leb()?,
            _ => return None,
        };
        self.at = self.at.checked_add(size as usize).filter(|&end| end <= self.bytes.len())?;
        Some(())
    }
}

/// The attributes of an abbreviation, each with its form.
type Attributes = Vec<(u64, u64)>;

/// By their codes, which LLVM gives in order from 1. In what is encoded, a file has two bytes.
fn abbreviations(bytes: &[u8]) -> Option<Vec<(Attributes, Vec<u8>)>> {
    let mut reader = Reader { bytes, at: 0 };
    let mut all = Vec::new();
    while reader.leb()? == all.len() as u64 + 1 {
        let start = reader.at;
        let mut attributes = Vec::new();
        let mut file_forms = Vec::new();
        reader.leb().and_then(|_tag| reader.fixed(1))?;
        while let pair @ (1.., _) = (reader.leb()?, reader.leb()?) {
            file_forms.extend(FILE_ATTRIBUTES.contains(&pair.0).then_some(reader.at - 1 - start));
            attributes.push(pair);
        }
        let mut encoded = bytes[start..reader.at].to_vec();
        file_forms.into_iter().for_each(|at| encoded[at] = form::DATA2 as u8);
        all.push((attributes, encoded));
    }
    Some(all)
}

/// A run of an entry's bytes.
enum Part {
    Copied(std::ops::Range<usize>),
    Hole(Hole),
    /// To the entry that was at this offset.
    Reference(u64),
}

/// Writes lines of data.
struct Lines<'o> {
    out: &'o mut String,
    in_line: usize,
}

impl Lines<'_> {
    /// Leaves the text where the next byte is to be written.
    fn next_byte(&mut self) {
        *self.out += if self.in_line.is_multiple_of(BYTES_IN_LINE) { "\n.b8 " } else { "," };
        self.in_line += 1;
    }

    fn bytes(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.next_byte();
            let digits = [byte / 100, byte / 10 % 10, byte % 10].map(|digit| char::from(b'0' + digit));
            self.out.extend(&digits[usize::from(byte < 100) + usize::from(byte < 10)..]);
        }
    }

    fn word(&mut self, width: usize, value: impl std::fmt::Display) {
        let _ = write!(self.out, "\n.b{} {value}", 8 * width);
        self.in_line = 0;
    }
}

/// The head and the other entries of a [`Unit`].
fn entries(data: &Data<'_>, abbreviations: &[(Attributes, Vec<u8>)]) -> Option<[(Template, usize); 2]> {
    let mut reader = Reader { bytes: &data.bytes, at: 0 };
    let length = reader.fixed(4)?;
    let version = reader.fixed(2)?;
    let _abbreviations_offset = reader.fixed(4)?;
    let address_bytes = reader.fixed(1)?;
    if length + 4 != data.bytes.len() as u64 || version >= 5 {
        return None;
    }
    let mut parts = vec![Part::Copied(4..HEADER_BYTES)];
    let mut moved = FxHashMap::default();
    let mut size = HEADER_BYTES;
    let mut head = None;
    // The last byte ends the children of the unit.
    while reader.at + 1 < data.bytes.len() {
        if reader.at > HEADER_BYTES && head.is_none() {
            head = Some((std::mem::take(&mut parts), std::mem::take(&mut size)));
        }
        moved.insert(reader.at as u64, size);
        // A code of 0 ends a list of children.
        let Some(index) = (reader.leb()? as usize).checked_sub(1) else {
            parts.push(Part::Copied(reader.at - 1..reader.at));
            size += 1;
            continue;
        };
        parts.push(Part::Hole(Hole::Abbreviation(index)));
        size += 2;
        for &(attribute, form) in &abbreviations.get(index)?.0 {
            let start = reader.at;
            let (part, bytes) = match (FILE_ATTRIBUTES.contains(&attribute), form) {
                (true, form::DATA1) => (Part::Hole(Hole::FileBytes(reader.fixed(1)?)), 2),
                (true, form::DATA2) => (Part::Hole(Hole::FileBytes(reader.fixed(2)?)), 2),
                (true, _) => return None,
                (_, form::REFERENCE) => (Part::Reference(reader.fixed(4)?), 4),
                _ => reader.skip(form, address_bytes).map(|()| (Part::Copied(start..reader.at), reader.at - start))?,
            };
            parts.push(part);
            size += bytes;
        }
    }
    let Some((first, head_size)) = head else { return Some(Default::default()) };
    let mut symbols = data.symbols.iter().peekable();
    let mut render = |parts| template(parts, &data.bytes, &mut symbols, &moved);
    Some([(render(first)?, head_size), (render(parts)?, size)])
}

/// `moved` has the new offset of each entry, counted from the end of the head.
fn template(
    parts: Vec<Part>,
    bytes: &[u8],
    symbols: &mut std::iter::Peekable<std::slice::Iter<'_, (usize, usize, &str)>>,
    moved: &FxHashMap<u64, usize>,
) -> Option<Template> {
    let mut template = Template::default();
    let mut lines = Lines { out: &mut template.text, in_line: 0 };
    for part in parts {
        match part {
            Part::Copied(mut range) => {
                while let Some(&(at, width, symbol)) = symbols.next_if(|(at, ..)| *at < range.end) {
                    lines.bytes(bytes.get(range.start..at)?);
                    lines.word(width, symbol);
                    range.start = at + width;
                }
                lines.bytes(bytes.get(range)?);
            }
            Part::Hole(hole) => {
                lines.next_byte();
                template.holes.push((lines.out.len()..lines.out.len(), hole));
            }
            Part::Reference(old) => {
                lines.word(4, "");
                let offset = *moved.get(&old).filter(|_| old != HEADER_BYTES as u64)?;
                template.holes.push((lines.out.len()..lines.out.len(), Hole::Offset(offset)));
            }
        }
    }
    template.text.push('\n');
    template.number_names();
    Some(template)
}

/// Takes the debug sections out of a piece. The tables of public names go: a debugger finds the names without them.
pub(super) fn take(text: String) -> Option<(String, Unit)> {
    let mut rest = &text[..];
    let mut code = String::new();
    let mut sections = FxHashMap::default();
    while let Some(start) = memchr::memmem::find(rest.as_bytes(), SECTION.as_bytes()) {
        let (name, after) = rest[start + SECTION.len()..].split_once('{')?;
        let end = memchr::memmem::find(after.as_bytes(), b"\t}")?;
        code += &rest[..start];
        sections.insert(name.trim(), &after[..end]);
        rest = &after[end + 2..];
    }
    sections.retain(|name, contents| !name.starts_with("pub") && !contents.trim().is_empty());
    let mut unit = Unit::default();
    if let Some((table, info)) = sections.remove("abbrev").zip(sections.remove("info")) {
        let table = abbreviations(&Data::parse(table)?.bytes)?;
        [unit.head, unit.entries] = entries(&Data::parse(info)?, &table)?;
        unit.abbreviations = table.into_iter().map(|(_, encoded)| encoded).collect();
        unit.locations.text = sections.remove("loc").unwrap_or_default().to_owned();
        // Its lists are found by their labels, and would not be by offsets.
        (!unit.entries.0.text.contains(".debug_loc")).then_some(())?;
        unit.locations.number_names();
    }
    sections.is_empty().then(|| (code + rest, unit))
}

impl Unit {
    pub(super) fn is_empty(&self) -> bool {
        self.abbreviations.is_empty()
    }
}

/// Where the entries of each piece start in the joined unit.
pub(super) fn starts<'p>(units: impl Iterator<Item = &'p Unit> + Clone) -> Vec<usize> {
    let mut starts = vec![units.clone().map(|unit| unit.head.1).find(|&size| size != 0).unwrap_or(0)];
    units.for_each(|unit| starts.push(starts[starts.len() - 1] + unit.entries.1));
    starts
}

/// The code of an abbreviation, as LEB128 that always has two bytes.
pub(super) fn code(number: usize) -> Option<[u8; 2]> {
    (number < 1 << 14).then_some([number as u8 | 0x80, (number >> 7) as u8])
}

/// The sections of the whole module, if any piece has DWARF.
pub(super) fn write<'p>(
    units: impl Iterator<Item = (&'p Unit, &'p Numbers)> + Clone,
    abbreviations: &[&[u8]],
    out: &mut String,
) -> Option<()> {
    let Some((first, numbers)) = units.clone().find(|(unit, _)| unit.head.1 != 0) else {
        return abbreviations.is_empty().then_some(());
    };
    let all = |template: &Template, numbers, out: &mut String| template.write(0..template.text.len(), numbers, out);
    if units.clone().any(|(unit, _)| !unit.locations.text.is_empty()) {
        out.extend([&SECTION[1..], "loc\n\t{"]);
        units.clone().try_for_each(|(unit, numbers)| all(&unit.locations, numbers, out))?;
        *out += "\t}\n";
    }
    // The length counts the last byte, and not itself.
    let length = first.head.1 + units.clone().map(|(unit, _)| unit.entries.1).sum::<usize>() + 1 - 4;
    *out += &format!("{}info\n\t{{\n.b32 {length}", &SECTION[1..]);
    all(&first.head.0, numbers, out)?;
    units.clone().try_for_each(|(unit, numbers)| all(&unit.entries.0, numbers, out))?;
    *out += ".b8 0\n\t}\n";
    out.extend([&SECTION[1..], "abbrev\n\t{"]);
    let mut lines = Lines { out, in_line: 0 };
    for (encoded, number) in abbreviations.iter().zip(1..) {
        lines.bytes(&code(number)?);
        lines.bytes(encoded);
    }
    lines.bytes(&[0]);
    *out += "\n\t}\n";
    Some(())
}
