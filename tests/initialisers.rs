//! A property of every global variable: the bytes in the PTX are those that the data layout gives its initialiser.

mod support;

use fastrand::Rng;
use regex::Regex;
use support::{Scratch, assemble, ptxgen, run};

/// Made-up addresses of `@cell`: in global memory, and as a generic one.
const CELL: [u64; 2] = [0x1122_3344_5500_0000, 0x6677_8899_AA00_0000];

enum Shape {
    Integer(usize),
    /// The type, the prefix of its hexadecimal form, and its bits.
    Float(&'static str, &'static str, usize),
    Address {
        is_generic: bool,
        is_integer: bool,
    },
    Vector(usize, usize),
    Array(usize, Box<Shape>),
    Struct(bool, Vec<Shape>),
}

fn shape(random: &mut Rng, depth: u32) -> Shape {
    match random.u8(..if depth == 0 { 6 } else { 10 }) {
        0 | 1 => Shape::Integer([1, 4, 8, 12, 16, 24, 32, 33, 48, 64, 65, 96, 128, 200][random.usize(..14)]),
        2 => [
            ("half", "0xH", 16),
            ("bfloat", "0xR", 16),
            ("double", "0x", 64),
            ("fp128", "0xL", 128),
            ("x86_fp80", "0xK", 80),
        ]
        .map(|(ty, prefix, bits)| Shape::Float(ty, prefix, bits))
        .into_iter()
        .nth(random.usize(..5))
        .expect("there are five"),
        3 => Shape::Address { is_generic: random.bool(), is_integer: random.bool() },
        4 | 5 => Shape::Vector(random.usize(1..6), [1, 4, 7, 8, 16, 24, 32, 64, 128][random.usize(..9)]),
        6 | 7 => Shape::Array(random.usize(..4), Box::new(shape(random, depth - 1))),
        _ => Shape::Struct(random.bool(), (0..random.usize(..4)).map(|_| shape(random, depth - 1)).collect()),
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().rev().map(|byte| format!("{byte:02X}")).collect()
}

/// Writes random bits from bit `start` on, and returns them as an integer of LLVM's.
fn integer(random: &mut Rng, bits: usize, out: &mut [u8], start: usize) -> String {
    let mut own = vec![0; bits.div_ceil(8)];
    for bit in (0..bits).filter(|_| random.bool()) {
        own[bit / 8] |= 1 << (bit % 8);
        out[(start + bit) / 8] |= 1 << ((start + bit) % 8);
    }
    format!("u0x{}", hexadecimal(&own))
}

impl Shape {
    fn ty(&self) -> String {
        match self {
            Self::Integer(bits) => format!("i{bits}"),
            Self::Float(ty, ..) => (*ty).to_owned(),
            Self::Address { is_integer: true, .. } => "i64".to_owned(),
            Self::Address { is_generic, .. } => format!("ptr addrspace({})", u8::from(!is_generic)),
            Self::Vector(lanes, bits) => format!("<{lanes} x i{bits}>"),
            Self::Array(length, inner) => format!("[{length} x {}]", inner.ty()),
            Self::Struct(is_packed, fields) => braces(*is_packed, fields.iter().map(Self::ty)),
        }
    }

    fn alignment(&self) -> usize {
        match self {
            Self::Integer(bits) | Self::Float(.., bits) => bits.div_ceil(8).next_power_of_two(),
            Self::Address { .. } => 8,
            Self::Vector(lanes, bits) => (lanes * bits).div_ceil(8).next_power_of_two(),
            Self::Array(_, inner) => inner.alignment(),
            Self::Struct(is_packed, fields) => {
                fields.iter().filter(|_| !is_packed).map(Self::alignment).max().unwrap_or(1)
            }
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Array(length, inner) => length * inner.size(),
            Self::Struct(is_packed, fields) => {
                let end = fields.iter().fold(0, |end, field| field.start(end, *is_packed) + field.size());
                end.next_multiple_of(self.alignment())
            }
            _ => self.alignment(),
        }
    }

    fn start(&self, end: usize, is_packed: bool) -> usize {
        end.next_multiple_of(if is_packed { 1 } else { self.alignment() })
    }

    /// A random value with its type. Its bytes go to `out`, which starts as zeros.
    fn value(&self, random: &mut Rng, out: &mut [u8]) -> String {
        let text = match self {
            _ if random.u8(..10) == 0 => "zeroinitializer".to_owned(),
            Self::Integer(bits) => integer(random, *bits, out, 0),
            Self::Float(_, prefix, bits) => {
                let bytes = &mut out[..bits / 8];
                random.fill(bytes);
                // Neither a NaN nor, for x86, a number without its leading bit.
                bytes[bits / 8 - 1] = bytes[bits / 8 - 1] & 0x8F | 0x10;
                bytes[(bits / 8 - 1).min(7)] |= if *bits == 80 { 0x80 } else { 0 };
                let digits = if *bits == 128 {
                    hexadecimal(&bytes[..8]) + &hexadecimal(&bytes[8..])
                } else {
                    hexadecimal(bytes)
                };
                format!("{prefix}{digits}")
            }
            Self::Address { is_generic, is_integer } => {
                let offset = random.i64(-9..10);
                out[..8].copy_from_slice(&CELL[usize::from(*is_generic)].wrapping_add_signed(offset).to_le_bytes());
                let base = if *is_generic {
                    "ptr addrspacecast (ptr addrspace(1) @cell to ptr)"
                } else {
                    "ptr addrspace(1) @cell"
                };
                match is_integer {
                    true => format!("add (i64 ptrtoint ({base} to i64), i64 {offset})"),
                    false => format!("getelementptr (i8, {base}, i64 {offset})"),
                }
            }
            Self::Vector(lanes, bits) => {
                let lanes: Vec<_> =
                    (0..*lanes).map(|lane| format!("i{bits} {}", integer(random, *bits, out, lane * bits))).collect();
                format!("<{}>", lanes.join(", "))
            }
            Self::Array(0, _) => "zeroinitializer".to_owned(),
            Self::Array(length, inner) => {
                let elements: Vec<_> =
                    (0..*length).map(|index| inner.value(random, &mut out[index * inner.size()..])).collect();
                format!("[{}]", elements.join(", "))
            }
            Self::Struct(is_packed, fields) => {
                let mut end = 0;
                let field = |field: &Self| {
                    let start = field.start(end, *is_packed);
                    end = start + field.size();
                    field.value(random, &mut out[start..])
                };
                braces(*is_packed, fields.iter().map(field))
            }
        };
        format!("{} {text}", self.ty())
    }
}

fn braces(is_packed: bool, fields: impl Iterator<Item = String>) -> String {
    let list = fields.collect::<Vec<_>>().join(", ");
    if is_packed { format!("<{{ {list} }}>") } else { format!("{{ {list} }}") }
}

/// One value of an initialiser in PTX.
fn number(text: &str) -> u64 {
    let hexadecimal = |digits| u64::from_str_radix(digits, 16).expect("digits follow the prefix");
    if let Some((mask, inner)) = text.strip_prefix("0x").and_then(|rest| rest.strip_suffix(')')?.split_once('(')) {
        return (number(inner) & hexadecimal(mask)) >> hexadecimal(mask).trailing_zeros();
    }
    match (text, text.split_once('+')) {
        (_, Some((base, offset))) => number(base).wrapping_add(number(offset)),
        ("cell", _) => CELL[0],
        ("generic(cell)", _) => CELL[1],
        _ if text.starts_with("0x") || text.starts_with("0d") => hexadecimal(&text[2..]),
        _ => text.parse::<i128>().expect("a decimal number") as u64,
    }
}

#[test]
fn the_ptx_holds_the_bytes_of_the_data_layout() {
    let mut random = Rng::with_seed(1);
    let variables: Vec<(String, Vec<u8>)> = (0..1500)
        .map(|_| {
            let shape = shape(&mut random, 3);
            let mut bytes = vec![0; shape.size()];
            (shape.value(&mut random, &mut bytes), bytes)
        })
        .collect();
    let lines: String = variables
        .iter()
        .enumerate()
        .map(|(index, (value, _))| format!("@v{index} = addrspace(1) global {value}\n"))
        .collect();
    let scratch = Scratch::new();
    let ptx = run(ptxgen()
        .arg(scratch.write("all.ll", format!("@cell = addrspace(1) global [16 x i8] zeroinitializer\n{lines}"))))
    .succeeds();
    assemble(&ptx, "12.9", false).succeeds();

    let declaration = Regex::new(r"\.[buf](\d+) v(\d+)(?:\[(\d+)\])?(?: = \{?([^};]*))?").unwrap();
    assert_eq!(declaration.captures_iter(&ptx).count(), variables.len());
    for found in declaration.captures_iter(&ptx) {
        let width = found[1].parse::<usize>().unwrap() / 8;
        let (value, wanted) = &variables[found[2].parse::<usize>().unwrap()];
        let values =
            found.get(4).into_iter().flat_map(|list| list.as_str().split(", ")).filter(|each| !each.is_empty());
        let mut bytes: Vec<u8> = values.flat_map(|each| number(each).to_le_bytes().into_iter().take(width)).collect();
        let size = width * found.get(3).map_or(1, |length| length.as_str().parse().unwrap());
        assert!(bytes.len() <= size, "{value}\n{}", &found[0]);
        bytes.resize(size, 0);
        assert_eq!(&bytes, if wanted.is_empty() { &[0][..] } else { wanted }, "{value}\n{}", &found[0]);
    }
}
