//! A random kernel of the sums, products and addresses that strength reduction and reassociation work on.
//!
//! It has few inputs and small constants, so that many values are a step apart. Its integers are mostly narrow, so that
//! they wrap, and a flag then makes one poison while its neighbour is defined.

use fastrand::Rng;

use crate::types::{pick, word};

/// Addresses start this far into `in`, so that an index of eight bits stays within it.
const MIDDLE: usize = 512;

struct Generator {
    random: Rng,
    narrow_bits: u32,
    code: String,
    /// Those that dominate the end of the code.
    values: Values,
    names: u32,
    stored: u32,
}

#[derive(Clone, Default)]
struct Values {
    narrow: Vec<String>,
    wide: Vec<String>,
    addresses: Vec<String>,
}

pub(crate) fn generate(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let narrow_bits = pick(&mut random, &[8, 8, 8, 16, 32]);
    let mut generator =
        Generator { random, narrow_bits, code: String::new(), values: Values::default(), names: 0, stored: 0 };
    generator.inputs();
    generator.statements(60, 0);
    format!(
        "define ptx_kernel void @k(ptr noalias %in, ptr noalias %out) \"nvvm.maxntid\"=\"1\" {{\n{}  ret void\n}}\n",
        generator.code
    )
}

impl Generator {
    fn emit(&mut self, text: impl std::fmt::Display) -> String {
        self.names += 1;
        self.code += &format!("  %v{} = {text}\n", self.names);
        format!("%v{}", self.names)
    }

    fn inputs(&mut self) {
        let bits = self.narrow_bits;
        for number in 0..3 {
            let at = self.emit(format_args!("getelementptr i{bits}, ptr %in, i64 {number}"));
            let loaded = self.emit(format_args!("load i{bits}, ptr {at}"));
            // Small inputs then lie near the edges of the type.
            let edge = pick(&mut self.random, &[0, 0, (1_u64 << (bits - 1)) - 1, (1 << (bits - 1)) - 4]);
            let value = self.emit(format_args!("xor i{bits} {loaded}, {edge}"));
            self.values.narrow.push(value);
        }
        let middle = self.emit(format_args!("getelementptr i8, ptr %in, i64 {MIDDLE}"));
        self.values.addresses.push(middle);
        self.extension();
    }

    fn store(&mut self, bits: u32, value: &str) {
        let offset = 8 * self.stored;
        self.stored += 1;
        let at = self.emit(format_args!("getelementptr i8, ptr %out, i64 {offset}"));
        self.code += &format!("  store volatile i{bits} {value}, ptr {at}\n");
    }

    /// One of the first, or one of the latest.
    fn operand(&mut self, is_wide: bool) -> String {
        let all = if is_wide { &self.values.wide } else { &self.values.narrow };
        let near = if self.random.bool() { &all[..all.len().min(3)] } else { &all[all.len().saturating_sub(3)..] };
        pick(&mut self.random, near)
    }

    fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            match self.random.u8(..24) {
                0 if depth < 2 => self.branch(depth),
                0..10 => self.arithmetic(false),
                10..12 => self.arithmetic(true),
                12..14 => _ = self.extension(),
                _ => self.address(),
            }
        }
    }

    fn arithmetic(&mut self, is_wide: bool) {
        let bits = if is_wide { 64 } else { self.narrow_bits };
        let left = self.operand(is_wide);
        let constant = pick(&mut self.random, &[1, 1, 2, 3, 4, -1, -2, 100]).to_string();
        let right = if self.random.bool() { constant } else { self.operand(is_wide) };
        let flags = pick(&mut self.random, &["", "nsw", "nsw", "nsw", "nuw", "nuw nsw"]);
        let text = match self.random.u8(..14) {
            0..7 => format!("add {flags} i{bits} {left}, {right}"),
            7 => format!("sub {flags} i{bits} {left}, {right}"),
            8..10 => format!("mul {flags} i{bits} {left}, {right}"),
            10 => format!("shl {flags} i{bits} {left}, {}", pick(&mut self.random, &[1, 2, bits - 1])),
            11 => format!("or disjoint i{bits} {left}, {}", pick(&mut self.random, &[1, 2, 4])),
            12 => format!("xor i{bits} {left}, -1"),
            _ if is_wide => format!("and i64 {left}, 63"),
            _ => format!("trunc i64 {} to i{bits}", self.operand(true)),
        };
        let value = self.emit(text);
        if self.random.u8(..3) == 0 {
            self.store(bits, &value);
        }
        if is_wide { &mut self.values.wide } else { &mut self.values.narrow }.push(value);
    }

    fn extension(&mut self) -> String {
        let narrow = self.operand(false);
        let operation = pick(&mut self.random, &["sext", "sext", "sext", "zext", "zext nneg"]);
        let bits = self.narrow_bits;
        let wide = self.emit(format_args!("{operation} i{bits} {narrow} to i64"));
        self.values.wide.push(wide.clone());
        wide
    }

    fn address(&mut self) {
        let middle = self.values.addresses[0].clone();
        let base =
            if self.random.u8(..5) == 0 { pick(&mut self.random, &self.values.addresses) } else { middle.clone() };
        let bits = self.narrow_bits;
        let kind = self.random.u8(..6);
        let index = match kind {
            0 => format!("i64 {}", self.operand(true)),
            1 => format!("i{bits} {}", self.operand(false)),
            _ => format!("i64 {}", self.extension()),
        };
        let element = word(&mut self.random, "i8 i16 i32 i32 i32");
        let address = self.emit(format_args!("getelementptr {element}, ptr {base}, {index}"));
        // A load tells the passes that the address is not poison. Where it is, the launch proves nothing.
        if bits == 8 && kind != 0 && base == middle && self.random.u8(..12) == 0 {
            let byte = self.emit(format_args!("load i8, ptr {address}"));
            self.store(8, &byte);
        }
        let [number, origin] = [&address, &middle].map(|each| self.emit(format_args!("ptrtoint ptr {each} to i64")));
        let distance = self.emit(format_args!("sub i64 {number}, {origin}"));
        self.store(64, &distance);
        self.values.addresses.push(address);
    }

    fn branch(&mut self, depth: u32) {
        let input = pick(&mut self.random, &self.values.narrow[..3]);
        let bits = self.narrow_bits;
        let condition = self.emit(format_args!("trunc i{bits} {input} to i1"));
        let label = format!("b{}", self.names);
        self.code += &format!("  br i1 {condition}, label %{label}, label %{label}.end\n{label}:\n");
        let outside = self.values.clone();
        self.statements(8, depth + 1);
        self.values = outside;
        self.code += &format!("  br label %{label}.end\n{label}.end:\n");
    }
}
