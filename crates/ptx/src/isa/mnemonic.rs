//! A mnemonic that has matched a row of the table, as enums.

use super::modifier::Modifier;
use super::opcode::Opcode;
use super::row::Filling;

/// What one element of an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Pred,
    /// `.bN`, with its bits. So are the next two.
    Bits(u32),
    Unsigned(u32),
    Signed(u32),
    F64,
    F32,
    Tf32,
    F16,
    Bf16,
    E5m2,
    E4m3,
    E3m2,
    E2m3,
    E2m1,
    /// `.e2m1p4`, which has a byte to itself.
    E2m1Padded,
    S2f6,
    Ue5m3,
    Ue4m3,
    Ue8m0,
}

/// A type of an instruction, such as `.u32`, or `.f16x2` with its count of 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueType {
    pub element: Element,
    pub count: u32,
}

impl ValueType {
    fn of(word: &str) -> Option<Self> {
        let (element, count) = word.split_once('x').unwrap_or((word, "1"));
        let count = count.parse().ok().filter(|count| [1, 2, 4].contains(count))?;
        let element = match element {
            ".pred" => Element::Pred,
            ".f64" => Element::F64,
            ".f32" => Element::F32,
            ".tf32" => Element::Tf32,
            ".f16" => Element::F16,
            ".bf16" => Element::Bf16,
            ".e5m2" => Element::E5m2,
            ".e4m3" => Element::E4m3,
            ".e3m2" => Element::E3m2,
            ".e2m3" => Element::E2m3,
            ".e2m1" => Element::E2m1,
            ".ue4m3" => Element::Ue4m3,
            ".e2m1p4" => Element::E2m1Padded,
            ".s2f6" => Element::S2f6,
            ".ue5m3" => Element::Ue5m3,
            ".ue8m0" => Element::Ue8m0,
            integer => {
                let (class, bits) = integer.split_at_checked(2)?;
                let bits = bits.parse().ok().filter(|&bits| bits <= 128)?;
                match class {
                    ".b" => Element::Bits(bits),
                    ".u" => Element::Unsigned(bits),
                    ".s" => Element::Signed(bits),
                    _ => return None,
                }
            }
        };
        Some(Self { element, count })
    }
}

/// An opcode with its modifiers. Types, state spaces and matrix layouts are in the order of the text.
#[derive(Debug)]
pub struct Mnemonic {
    pub opcode: Opcode,
    pub modifiers: Vec<Modifier>,
    pub types: Vec<ValueType>,
    /// The N of `.vN`, or 1.
    pub vector: u32,
    /// The M, N and K of a modifier such as `.m16n8k16`.
    pub shape: Option<[usize; 3]>,
    /// The valid modifiers that none of the other fields can hold.
    pub others: Vec<String>,
    /// All of it, without white space.
    pub text: String,
}

impl Mnemonic {
    /// The words that ptxas ignores are in no slot of the row, and so are left out.
    pub(crate) fn of(filling: &Filling<'_>, text: String) -> Option<Self> {
        let mut opcode_words = filling.row.opcode.split('.');
        let mut mnemonic = Self {
            opcode: Opcode::of(opcode_words.next()?)?,
            modifiers: Vec::new(),
            types: Vec::new(),
            vector: 1,
            shape: None,
            others: Vec::new(),
            text,
        };
        opcode_words.for_each(|word| mnemonic.add(&format!(".{word}")));
        filling.choices.iter().flatten().for_each(|choice| mnemonic.add(choice.word));
        Some(mnemonic)
    }

    fn add(&mut self, word: &str) {
        if let Some(modifier) = Modifier::of(word) {
            self.modifiers.push(modifier);
        } else if let Some(ty) = ValueType::of(word) {
            self.types.push(ty);
        } else if let Some(length) = word.strip_prefix(".v").and_then(|length| length.parse().ok()) {
            self.vector = length;
        } else if let Some(shape) = shape(word) {
            self.shape = Some(shape);
        } else {
            self.others.push(word.to_owned());
        }
    }

    pub fn has(&self, modifier: Modifier) -> bool {
        self.modifiers.contains(&modifier)
    }
}

fn shape(word: &str) -> Option<[usize; 3]> {
    let (m, rest) = word.strip_prefix(".m")?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    Some([m.parse().ok()?, n.parse().ok()?, k.parse().ok()?])
}
