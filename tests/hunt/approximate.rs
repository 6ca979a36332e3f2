//! Chains of operations that a compiler may round in its own way. They test the bounds that the interpreter gives.

use crate::program::{Generator, Value};
use crate::types::{FLOATS, I32, Type, pick, word};

const FLAGS: [&str; 9] =
    ["", "contract", "contract", "fast", "fast", "reassoc nsz", "arcp", "afn", "contract nnan ninf"];
const OPERATIONS: &str = "fadd fadd fadd fsub fsub fmul fmul fmul fdiv";
const FUNCTIONS: &str = "sqrt sqrt sin cos tan exp exp2 exp10 log log2 log10 tanh atan asin fabs floor";
const IN_LIBDEVICE: &str = "exp log sin rsqrt tanh erf cbrt";
const INSTRUCTIONS: &str = "ex2.approx.f lg2.approx.f sin.approx.f rsqrt.approx.f sqrt.approx.f";
const NUMBERS: &str = "1.0 -1.0 2.0 0.5 3.0 7.0 0.0";

impl Generator {
    pub(crate) fn approximation(&mut self) -> Value {
        let lane = if self.chance(2) { Type::Float("float", 32) } else { pick(&mut self.random, &FLOATS) };
        let ty = if self.chance(6) { Type::Vector(2, lane.into()) } else { lane };
        let flags = pick(&mut self.random, &FLAGS);
        let mut values = vec![self.value(&ty), self.input(&ty), self.input(&ty)];
        for _ in 0..self.random.u8(1..7) {
            let last = values[values.len() - 1].clone();
            let other = match self.chance(4) {
                true => Value { name: ty.splat(word(&mut self.random, NUMBERS)), ty: ty.clone() },
                false => pick(&mut self.random, &values),
            };
            let third = pick(&mut self.random, &values);
            let (a, b) = if self.chance(2) { (last, other) } else { (other, last) };
            values.push(self.approximate_step(flags, &a, &b, &third));
        }
        values.swap_remove(values.len() - 1)
    }

    fn approximate_step(&mut self, flags: &str, a: &Value, b: &Value, c: &Value) -> Value {
        let ty = &a.ty;
        let is_single = ty.to_string() == "float";
        let kind = self.random.u8(..16);
        let mut choose = |words| word(&mut self.random, words);
        let text = match kind {
            0..3 => format!("call {flags} {ty} @llvm.{}({a})", choose(FUNCTIONS)),
            3 => format!("call {flags} {ty} @llvm.{}({a}, {b})", choose("pow atan2 minnum maximum")),
            4 => format!("call {flags} {ty} @llvm.{}({a}, {b}, {c})", choose("fmuladd fma")),
            5 => format!("call {flags} {ty} @llvm.powi({a}, {I32} {})", choose("2 3 5 -1 -2")),
            6 if is_single => format!("call float @llvm.nvvm.{}({a})", choose(INSTRUCTIONS)),
            7 if is_single => {
                let name = format!("@__nv_{}f", choose(IN_LIBDEVICE));
                let declaration = format!("declare float {name}(float)\n");
                if !self.module.contains(&declaration) {
                    self.module += &declaration;
                }
                format!("call float {name}({a})")
            }
            8 if is_single => {
                let narrow = self.emit(format_args!("fptrunc {flags} {a} to half"));
                format!("fpext {flags} half {narrow} to float")
            }
            _ => format!("{} {flags} {a}, {}", choose(OPERATIONS), b.name),
        };
        self.make(ty, text)
    }
}
