//! Denormal modes that the backend cannot follow. It has one switch, `.ftz`, which it sets by the mode for the results
//! of `float`. That flushes operands as well, and those of `half` and `bfloat` too.

use rustc_hash::FxHashMap;

use super::float_use::{obeys_denormal_mode, sign_operation};
use super::{Rewrite, Rewriter, Round, library_call};
use crate::diagnostic::Rule;
use crate::llvm::{FloatClass, Function, Instruction, Opcode as O, Type, TypeKind, Value};

pub(super) const LIBRARY_OPERANDS: Rewrite = Rewrite {
    name: "denormal-library-operands",
    rule: Rule::RewriteDenormal,
    rounds: &[Round::First, Round::Interpreted],
    upstream: &[],
    run: before_libdevice,
};

pub(super) const MODES: Rewrite = Rewrite {
    name: "denormal-modes",
    rule: Rule::RewriteDenormal,
    rounds: &[Round::Last],
    upstream: &["https://github.com/llvm/llvm-project/pull/222645", "https://github.com/llvm/llvm-project/pull/211128"],
    run,
};

const GENERAL: &str = "denormal-fp-math";
const OF_FLOAT: &str = "denormal-fp-math-f32";
const FIRST_GPU_WITH_HALF: u16 = 53;

/// The functions that are there to compute without `.ftz` have names that begin with this.
pub(crate) const IEEE_HELPER: &str = "__ptxgen_ieee_";

#[derive(Clone, Copy, PartialEq, Eq)]
enum DenormalKind {
    Keep,
    /// Either is right.
    Dynamic,
    PreserveSign,
    PositiveZero,
}

/// Where the mode says so, operands must be flushed, and results may be.
#[derive(Clone, Copy)]
struct Mode {
    results: DenormalKind,
    operands: DenormalKind,
}

impl Mode {
    fn stated(function: Function<'_>, key: &str) -> Option<Self> {
        let text = function.string_attribute(key)?;
        let (results, operands) = text.split_once(',').unwrap_or((&text, &text));
        let [results, operands] = [results, operands].map(|word| match word {
            "preserve-sign" => DenormalKind::PreserveSign,
            "positive-zero" => DenormalKind::PositiveZero,
            "dynamic" => DenormalKind::Dynamic,
            _ => DenormalKind::Keep,
        });
        Some(Self { results, operands })
    }

    /// The general one, and that of `float`.
    fn both(function: Function<'_>) -> [Self; 2] {
        let general = Self::stated(function, GENERAL)
            .unwrap_or(Self { results: DenormalKind::Keep, operands: DenormalKind::Keep });
        [general, Self::stated(function, OF_FLOAT).unwrap_or(general)]
    }

    fn is_ftz(self) -> bool {
        self.results == DenormalKind::PreserveSign
            && matches!(self.operands, DenormalKind::PreserveSign | DenormalKind::Dynamic)
    }
}

/// Whether the backend writes `.ftz` in a function.
pub(super) fn has_ftz(function: Function<'_>) -> bool {
    Mode::both(function)[1].results == DenormalKind::PreserveSign
}

/// Whether it flushes the operands and results of `float`, just as `.ftz` does.
pub(super) fn flushes_all_floats(function: Function<'_>) -> bool {
    Mode::both(function)[1].is_ftz()
}

/// Whether it may flush any `float`.
pub(super) fn flushes_any_float(function: Function<'_>) -> bool {
    let Mode { results, operands } = Mode::both(function)[1];
    [results, operands].iter().any(|each| matches!(each, DenormalKind::PreserveSign | DenormalKind::PositiveZero))
}

/// Flushes the subnormal operands of what is to become a call of a library, if its function's mode counts those as zero.
/// libdevice has a mode of its own, and looks at the bits of its operands too.
pub(super) fn flush_operands<'m>(rewriter: &Rewriter<'_, 'm>, user: Instruction<'m>) {
    rewriter.run_as(&LIBRARY_OPERANDS, || flush_each_operand(rewriter, user));
}

fn flush_each_operand<'m>(rewriter: &Rewriter<'_, 'm>, user: Instruction<'m>) {
    let [general, of_float] = Mode::both(user.function());
    for index in (0..user.operand_count()).filter(|&index| user.operand(index).ty().is_float()) {
        let operand = user.operand(index);
        let ty = user.operand(index).ty().scalar();
        let kind = if ty.kind() == TypeKind::Float { of_float.operands } else { general.operands };
        if matches!(kind, DenormalKind::PreserveSign | DenormalKind::PositiveZero) && may_be_subnormal(user, operand) {
            let fault =
                || format!("a math function does not flush subnormal operands of `{ty}` in this function's mode");
            rewriter.announce(user, fault, "flush them with integer operations");
            user.set_operand(index, flushed(rewriter, user, operand, kind == DenormalKind::PreserveSign));
        }
    }
}

/// The same for the calls of libdevice and of `math.h` that the module has. Once inlined, its functions would have the
/// caller's mode. Under `--ftz` and its module flag, libdevice flushes a `float` itself.
fn before_libdevice(rewriter: &Rewriter<'_, '_>) {
    /// Parts of the names of the functions that only move or test bits.
    const ON_BITS: [&str; 10] =
        ["_as_", "2hiint", "2loint", "signbit", "copysign", "fabs", "isnan", "isinf", "finite", "nextafter"];
    let flushes_itself = rewriter.codegen.flush_to_zero || rewriter.module.flag("nvvm-reflect-ftz") == Some(1);
    for (name, function) in rewriter.survey.declarations() {
        let is_its = name.starts_with("__nv_") || library_call::goes_to_libdevice(rewriter, name, function);
        if !is_its || ON_BITS.iter().any(|part| name.contains(part)) {
            continue;
        }
        let has_double = function.parameters().any(|each| each.ty().kind() == TypeKind::Double);
        let calls = function.calls().into_iter().filter(|_| has_double || !flushes_itself);
        calls.for_each(|call| flush_each_operand(rewriter, call));
    }
}

fn run(rewriter: &Rewriter<'_, '_>) {
    let states_mode = |each: &Function<'_>| [GENERAL, OF_FLOAT].iter().any(|key| each.string_attribute(key).is_some());
    for function in
        rewriter.module.functions().filter(|each| !each.is_declaration()).filter(states_mode).collect::<Vec<_>>()
    {
        follow_modes(rewriter, function);
    }
}

fn follow_modes<'m>(rewriter: &Rewriter<'_, 'm>, function: Function<'m>) {
    let [general, of_float] = Mode::both(function);
    let has_ftz = of_float.is_ftz();
    let mut helpers = FxHashMap::default();
    let code: Vec<_> = function.instructions().collect();
    if of_float.results == DenormalKind::PreserveSign && !has_ftz {
        let fault = || "LLVM can flush the results of `float` only together with its operands".to_owned();
        rewriter.announce(function, fault, "keep subnormal results, as that mode allows");
        function.set_string_attribute(OF_FLOAT, "ieee,ieee");
    }
    let is_left_to_ftz =
        |ty: Type<'_>| has_ftz && (ty.kind() == TypeKind::Float || ty.kind() == TypeKind::Half && general.is_ftz());
    let operands_of = |ty: Type<'_>| if ty.kind() == TypeKind::Float { of_float.operands } else { general.operands };
    let flushes = |kind| matches!(kind, DenormalKind::PreserveSign | DenormalKind::PositiveZero);
    for each in code {
        let is_arithmetic = obeys_denormal_mode(each);
        for index in (0..each.operand_count()).filter(|_| is_arithmetic) {
            let operand = each.operand(index);
            let ty = each.operand(index).ty().scalar();
            let kind = operands_of(ty);
            if ty.is_float()
                && !(is_left_to_ftz(ty) && (ty.kind() == TypeKind::Float || has_ftz_for_half(rewriter, each)))
                && flushes(kind)
                && may_be_subnormal(each, operand)
            {
                let fault = || format!("LLVM does not flush subnormal operands of `{ty}` in this function's mode");
                rewriter.announce(each, fault, "flush them with integer operations");
                each.set_operand(index, flushed(rewriter, each, operand, kind == DenormalKind::PreserveSign));
            }
        }
        let is_class_test = each.intrinsic().is_some_and(|name| name.starts_with("is.fpclass"));
        let tested = is_class_test.then(|| each.operand(0).ty().scalar()).filter(|&ty| !is_left_to_ftz(ty));
        if tested.is_some_and(|ty| flushes(operands_of(ty))) {
            let fault = || "LLVM tests for subnormal numbers with a comparison that does not flush".to_owned();
            rewriter.announce(each, fault, "do it in a function that does not flush, which ptxas inlines");
            outline(each, &mut helpers);
            continue;
        }
        let may_compare = each.opcode() == O::LLVMAtomicRMW || is_class_test;
        let is_spared = |ty: Type<'_>| matches!(ty.kind(), TypeKind::Half | TypeKind::Bfloat) && !is_left_to_ftz(ty);
        let mut types = each.operands().chain([*each]).map(|value| value.ty().scalar());
        if has_ftz
            && (is_arithmetic || may_compare || sign_operation(each).is_some())
            && !is_sound_cast(each)
            && let Some(ty) = types.find(|&ty| is_spared(ty))
        {
            let fault = || format!("LLVM flushes subnormal numbers of `{ty}` where only those of `float` may be");
            rewriter.announce(each, fault, "do it in a function that does not flush, which ptxas inlines");
            outline(each, &mut helpers);
        }
    }
}

/// The others have no `.ftz` for `half`, or go through `float`, where a subnormal `half` is a normal number.
fn has_ftz_for_half(rewriter: &Rewriter<'_, '_>, each: Instruction<'_>) -> bool {
    let is_fused = || each.intrinsic().is_some_and(|name| name.starts_with("fma.") || name.starts_with("fmuladd."));
    rewriter.gpu.number() >= FIRST_GPU_WITH_HALF
        && (matches!(each.opcode(), O::LLVMFAdd | O::LLVMFSub | O::LLVMFMul | O::LLVMFCmp) || is_fused())
}

/// `.ftz` on a conversion flushes only the `float`. Between `bfloat` and `double` there is one that the IR lacks.
fn is_sound_cast(each: Instruction<'_>) -> bool {
    matches!(each.opcode(), O::LLVMFPExt | O::LLVMFPTrunc) && {
        let kinds = [each.operand(0), *each].map(|value| value.ty().scalar().kind());
        !(kinds.contains(&TypeKind::Bfloat) && kinds.contains(&TypeKind::Double))
    }
}

/// `helpers` has those of the same function, by their type and their instruction.
fn outline<'m>(each: Instruction<'m>, helpers: &mut FxHashMap<(Type<'m>, String), Function<'m>>) {
    let new = each.outlined();
    let text = new.instructions().next().map(|model| model.to_string()).unwrap_or_default();
    let number = helpers.len();
    let helper = *helpers.entry((new.value_type(), text)).or_insert(new);
    if helper == new {
        new.set_name(&format!("{IEEE_HELPER}{number}_{}", each.function().name()));
        new.set_string_attribute(GENERAL, "ieee,ieee");
        new.set_string_attribute(OF_FLOAT, "ieee,ieee");
    } else {
        new.remove();
    }
    each.call_outlined(helper);
}

/// The bits of the least normal number of a float type.
fn least_normal(ty: Type<'_>) -> u64 {
    match ty.kind() {
        TypeKind::Half => 1 << 10,
        TypeKind::Bfloat => 1 << 7,
        TypeKind::Float => 1 << 23,
        _ => 1 << 52,
    }
}

fn may_be_subnormal<'m>(user: Instruction<'m>, float: Value<'m>) -> bool {
    let may_be = |value| user.may_be(value, FloatClass::Subnormal) && is_flushed(value) != Some(true);
    let mut rest = float;
    // The bound ends the walk in unreachable code, which may use its own result.
    for _ in 0..float.ty().lanes().unwrap_or(0) {
        if rest.made_by() != Some(O::LLVMInsertElement) || may_be(rest.operand(1)) {
            break;
        }
        rest = rest.operand(0);
    }
    !rest.is_undefined() && may_be(rest)
}

/// Whether it is a lane as [`flushed`] makes one.
fn is_flushed<'m>(float: Value<'m>) -> Option<bool> {
    let made_by = |value: Value<'m>, opcode| value.as_instruction().filter(|each| each.opcode() == opcode);
    let sign = 1 << (float.ty().number_bits()? - 1);
    let kept = made_by(made_by(float, O::LLVMBitCast)?.operand(0), O::LLVMSelect)?;
    let is_subnormal = made_by(kept.operand(0), O::LLVMICmp).filter(|each| each.is_unsigned_less_than())?;
    let less = made_by(is_subnormal.operand(0), O::LLVMSub)?;
    let size = made_by(less.operand(0), O::LLVMAnd)?;
    let has_constant = |each: Instruction<'_>, constant| each.operand(1).as_integer() == Some(constant);
    let zero = kept.operand(1);
    Some(
        size.operand(0) == kept.operand(2)
            && has_constant(size, sign - 1)
            && has_constant(less, 1)
            && has_constant(is_subnormal, least_normal(float.ty()) - 1)
            && (zero.is_zero() || made_by(zero, O::LLVMAnd).is_some_and(|zero| has_constant(zero, sign))),
    )
}

fn flushed<'m>(rewriter: &Rewriter<'_, 'm>, before: Instruction<'m>, value: Value<'m>, keeps_sign: bool) -> Value<'m> {
    let bits = value.ty().scalar().number_bits().expect("it is a float");
    let sign = -1i64 << (bits - 1);
    // A zero of either sign is no subnormal number, and stays.
    let body = format!(
        "%bits = bitcast %A %a to i{bits}
         %size = and i{bits} %bits, {}
         %less = sub i{bits} %size, 1
         %is_subnormal = icmp ult i{bits} %less, {}
         %zero = and i{bits} %bits, {}
         %kept = select i1 %is_subnormal, i{bits} %zero, i{bits} %bits
         %r = bitcast i{bits} %kept to %R",
        !sign,
        least_normal(value.ty().scalar()) - 1,
        if keeps_sign { sign } else { 0 }
    );
    let editor = &rewriter.editor;
    editor.by_lane(before, value.ty(), &[value], |ty, lane| editor.compute(before, ty, lane, &body))
}
