//! Math intrinsics that the backend has no instruction for. They become calls of libdevice, lane by lane, and in
//! `float` for the 16-bit types.

use super::{Rewrite, Rewriter, Round, denormal};
use crate::diagnostic::Rule;
use crate::llvm::{AttributeIndex, Flag, Instruction, Type, TypeKind, Value};

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "math",
    rule: Rule::RewriteMath,
    rounds: &[Round::First, Round::Again],
    upstream: &[
        "https://github.com/llvm/llvm-project/issues/141364",
        "https://github.com/llvm/llvm-project/issues/175580",
    ],
    run,
};

const UNARY: &str = "sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10";
const BINARY: &str = "pow atan2";
/// What else of C's library libdevice has under the same name, with one, two and three floats.
const IN_C: [&str; 3] = [
    "asinh acosh atanh expm1 log1p logb cbrt sqrt erf erfc lgamma tgamma fabs floor ceil trunc round rint nearbyint j0 j1 y0 y1",
    "hypot fmod remainder fmin fmax fdim copysign nextafter",
    "fma",
];

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|each| each == name)
}

/// `shape` has a letter for the result and each parameter: `f` and `d` for floats, `i` and `n` for integers, `p` for a pointer.
pub(super) fn is_in_libdevice(name: &str, shape: &str) -> bool {
    let (name, shape) = match shape.contains('f') {
        true if !shape.contains('d') => (name.strip_suffix('f').unwrap_or(""), shape.replace('f', "d")),
        _ => (name, shape.to_owned()),
    };
    match shape.as_str() {
        "dd" => is_in(UNARY, name) || is_in(IN_C[0], name),
        "ddd" => is_in(BINARY, name) || is_in(IN_C[1], name),
        "dddd" => is_in(IN_C[2], name),
        "ddi" => is_in("ldexp scalbn", name),
        "ddp" => is_in("frexp modf", name),
        "vdpp" => name == "sincos",
        "id" => name == "ilogb",
        "nd" => is_in("llround llrint", name),
        _ => false,
    }
}

fn run(rewriter: &Rewriter<'_, '_>) {
    for (whole, function) in rewriter.survey.intrinsics().filter(|(_, function)| function.is_intrinsic()) {
        let name = whole.split('.').next().unwrap_or(whole);
        if !is_in(UNARY, name)
            && !is_in(BINARY, name)
            && !is_in("powi ldexp frexp sincos sincospi modf lround llround lrint llrint", name)
        {
            continue;
        }
        for call in function.calls() {
            let ty = call.operand(0).ty().scalar();
            if ty.is_float() && !is_native(rewriter, name, call, ty) {
                let fix = if name.contains("round") || name.contains("rint") {
                    "round, then convert"
                } else {
                    "call libdevice"
                };
                rewriter.announce(call, || format!("NVPTX has no instruction for `llvm.{whole}`"), fix);
                denormal::flush_operands(rewriter, call);
                call.replace_with(Math { rewriter, call }.expand(name));
            }
        }
    }
}

fn is_native(rewriter: &Rewriter<'_, '_>, name: &str, call: Instruction<'_>, ty: Type<'_>) -> bool {
    let is_narrow = ty.kind() != TypeKind::Double;
    match name {
        // libdevice uses the same instruction.
        "exp2" => is_narrow,
        "log2" => {
            is_narrow && rewriter.codegen.llvm_arguments.iter().any(|each| each.ends_with("nvptx-approx-log2f32"))
        }
        "sin" | "cos" => is_narrow && call.has(Flag::ApproximateFunction),
        "tanh" => ty.kind() == TypeKind::Float && call.has(Flag::ApproximateFunction) && rewriter.gpu.number() >= 75,
        // It becomes multiplications, unless the function is to be small.
        "powi" => {
            let is_small =
                ["optsize", "minsize"].iter().any(|name| call.function().attributes().has(AttributeIndex::Whole, name));
            !is_small
                && call.operand(1).as_integer().is_some()
                && rewriter.module.significant_bits(call.operand(1)) < 32
        }
        _ => false,
    }
}

struct Math<'r, 'a, 'm> {
    rewriter: &'r Rewriter<'a, 'm>,
    call: Instruction<'m>,
}

impl<'m> Math<'_, '_, 'm> {
    fn code(&self, ty: Type<'m>, operands: &[Value<'m>], body: &str) -> Value<'m> {
        self.rewriter.editor.compute(self.call, ty, operands, body)
    }

    fn expand(&self, name: &str) -> Value<'m> {
        let ty = self.call.ty();
        let arguments = self.call.arguments();
        let x = arguments[0];
        let field = |index| ty.fields().nth(index).expect("the verifier checks the result");
        let pair = |first, second| {
            self.code(
                ty,
                &[first, second],
                "%one = insertvalue %R poison, %A %a, 0\n%r = insertvalue %R %one, %B %b, 1",
            )
        };
        match name {
            "powi" => self.library(name, &[x, self.exponent(arguments[1])]),
            // Out of range these give some value, where `fptosi` gives poison.
            "lround" | "llround" | "lrint" | "llrint" => self.code(
                ty,
                &[x],
                &format!(
                    "%whole = call %A @llvm.{}(%A %a)\n%r = call %R @llvm.fptosi.sat(%A %whole)",
                    name.trim_start_matches('l')
                ),
            ),
            "sincos" => pair(self.library("sin", &[x]), self.library("cos", &[x])),
            "sincospi" => pair(self.library("sinpi", &[x]), self.library("cospi", &[x])),
            "modf" => {
                let whole = self.code(x.ty(), &[x], "%r = call %A @llvm.trunc(%A %a)");
                // An infinity has no fraction.
                let fraction = |ty, lanes: &[Value<'m>]| {
                    let body = "%difference = fsub %A %a, %b\n%is_whole = fcmp oeq %A %a, %b
                        %size = select i1 %is_whole, %A zeroinitializer, %A %difference\n%r = call %A @llvm.copysign(%A %size, %A %a)";
                    self.code(ty, lanes, body)
                };
                pair(self.rewriter.editor.by_lane(self.call, x.ty(), &[x, whole], fraction), whole)
            }
            "frexp" => pair(self.frexp(field(0), false), self.frexp(field(1), true)),
            _ => self.library(name, &arguments),
        }
    }

    /// An exponent that fits into 32 bits, and is odd if this one is.
    fn exponent(&self, wide: Value<'m>) -> Value<'m> {
        if wide.ty().integer_bits() <= Some(32) {
            return wide;
        }
        let body =
            "%high = and i32 %a, -2\n%whole = trunc %B %b to i32\n%odd = and i32 %whole, 1\n%r = or i32 %high, %odd";
        let narrow = self.rewriter.editor.integer(32);
        self.code(narrow, &[self.cast(wide, narrow), wide], body)
    }

    /// Casts a float or a signed integer. An integer that does not fit becomes the nearest that does.
    fn cast(&self, value: Value<'m>, to: Type<'m>) -> Value<'m> {
        let body = match (value.ty().number_bits().cmp(&to.number_bits()), to.integer_bits()) {
            (std::cmp::Ordering::Equal, _) => return value,
            (std::cmp::Ordering::Less, None) => "%r = fpext %A %a to %R",
            (std::cmp::Ordering::Less, Some(_)) => "%r = sext %A %a to %R",
            (_, None) => "%r = fptrunc %A %a to %R",
            (_, Some(32)) => {
                "%low = call %A @llvm.smin(%A %a, %A 2147483647)\n%fit = call %A @llvm.smax(%A %low, %A -2147483648)\n%r = trunc %A %fit to %R"
            }
            (_, Some(_)) => "%r = trunc %A %a to %R",
        };
        self.code(to, &[value], body)
    }

    /// For a function of libdevice. An intrinsic may get poison, but such a function branches on its operands.
    fn operand(&self, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        self.code(ty, &[self.cast(value, ty)], "%r = freeze %A %a")
    }

    /// The function of libdevice for lanes of this type, and the type that it works in.
    fn function(&self, name: &str, lane: Type<'m>) -> (String, Type<'m>) {
        match lane.kind() {
            TypeKind::Double => (format!("__nv_{name}"), lane),
            // Its subnormal numbers are subnormal as `float` too, and would be flushed.
            TypeKind::Bfloat
                if self.rewriter.codegen.flush_to_zero || denormal::flushes_any_float(self.call.function()) =>
            {
                (format!("__nv_{name}"), self.rewriter.editor.ty("double"))
            }
            _ => (format!("__nv_{name}f"), self.rewriter.editor.ty("float")),
        }
    }

    fn library(&self, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
        let editor = &self.rewriter.editor;
        editor.by_lane(self.call, arguments[0].ty(), arguments, |lane, operands| {
            let (name, ty) = self.function(name, lane);
            let widen = |&each: &Value<'m>| self.operand(each, if each.ty() == lane { ty } else { editor.ty("i32") });
            let mut operands: Vec<_> = operands.iter().map(widen).collect();
            operands.insert(0, editor.declare(&name, ty, &operands.iter().map(|each| each.ty()).collect::<Vec<_>>()));
            let body = if operands.len() == 2 { "%r = call %R %a(%B %b)" } else { "%r = call %R %a(%B %b, %C %c)" };
            self.cast(self.code(ty, &operands, body), lane)
        })
    }

    fn frexp(&self, result: Type<'m>, wants_exponent: bool) -> Value<'m> {
        let editor = &self.rewriter.editor;
        editor.by_lane(self.call, result, &[self.call.operand(0)], |lane, operands| {
            let (name, ty) = self.function("frexp", operands[0].ty());
            let integer = editor.ty("i32");
            let slot = editor.slot(self.call, integer, 4);
            let operands = [editor.declare(&name, ty, &[ty, slot.ty()]), self.operand(operands[0], ty), slot];
            let fraction = self.code(ty, &operands, "%r = call %R %a(%B %b, ptr %c)");
            self.cast(
                if wants_exponent { self.code(integer, &[slot], "%r = load i32, ptr %a") } else { fraction },
                lane,
            )
        })
    }
}
