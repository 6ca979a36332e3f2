//! All that a compilation sets of LLVM's options, which hold for the whole process.

use super::context::Context;
use super::target::Header;
use crate::error::Error;
use crate::llvm::{Llvm, Module};
use crate::protocol::Stop;
use crate::rewrite::IEEE_HELPER;
use crate::settings::Codegen;

pub(super) fn set_user_options(llvm: &mut Llvm, context: &Context<'_>) -> Result<(), Stop> {
    llvm.parse_options(&context.settings.codegen.llvm_arguments).map_err(|error| {
        let reason = error.replace("LLVM: ", "").replace("  Try: 'LLVM --help'", "").replace('\n', " ");
        Error::usage(format!("LLVM refuses an option: {reason}")).into()
    })
}

/// The ways to give up precision, each with the reason if it is asked for.
pub(super) struct Precision {
    pub(super) flush_to_zero: Option<&'static str>,
    pub(super) approximate_sqrt: Option<&'static str>,
    pub(super) approximate_division: Option<&'static str>,
}

pub(super) fn precision(codegen: &Codegen, module: &Module) -> Precision {
    let asked = |option: bool, flag: &str, value: u64| match option {
        true => Some("given as an option"),
        false => (module.flag(flag) == Some(value)).then_some("a module flag asks for it"),
    };
    Precision {
        flush_to_zero: asked(codegen.flush_to_zero, "nvvm-reflect-ftz", 1),
        approximate_sqrt: asked(codegen.approximate_sqrt, "nvvm-reflect-prec-sqrt", 0),
        approximate_division: asked(codegen.approximate_division, "nvvm-reflect-prec-div", 0),
    }
}

/// Precision is IEEE unless the module or the options ask for less. libdevice picks its code by `__nvvm_reflect`, and
/// LLVM answers 0 for any key that it was not given, which for these keys means "approximate".
pub(super) fn set_own_options(llvm: &mut Llvm, context: &Context<'_>, module: &Module, header: &Header) {
    let codegen = &context.settings.codegen;
    let Precision { flush_to_zero: flush, approximate_sqrt: sqrt, approximate_division: division } =
        precision(codegen, module);
    for (what, why) in [("flush to zero", flush), ("approximate square root", sqrt), ("approximate division", division)]
    {
        why.inspect(|why| context.chose(what, why));
    }

    let keys = [("FTZ", flush.is_some()), ("PREC_SQRT", sqrt.is_none()), ("PREC_DIV", division.is_none())];
    // A value that the user gave LLVM directly stays.
    let is_given = |part: &str| codegen.llvm_arguments.iter().any(|each| each.contains(part));
    let keys = keys.into_iter().filter(|(key, _)| !is_given(&format!("__CUDA_{key}=")));
    keys.for_each(|(key, value)| llvm.set_option("nvvm-reflect-add", &format!("__CUDA_{key}={}", u8::from(value))));
    let switches = [
        (sqrt.is_some(), "nvptx-prec-sqrtf32", "0"),
        (division.is_some(), "nvptx-prec-divf32", "1"),
        (header.has_short_pointers, "nvptx-short-ptr", "1"),
        // Such a layout is Triton's, which sets this too. Its large matrix products spill without it.
        (header.has_short_pointers && !is_given("nvptx-mad-wide-opt"), "nvptx-mad-wide-opt", "1"),
    ];
    switches.into_iter().filter(|&(is_on, ..)| is_on).for_each(|(_, name, value)| llvm.set_option(name, value));
}

/// What the backend takes from each function and instruction, libdevice's included.
pub(super) fn mark_functions(codegen: &Codegen, module: &Module) {
    module.apply_llc_options();
    if codegen.fmad == Some(false) {
        module.forbid_contraction();
    }
    if codegen.flush_to_zero {
        for function in
            module.functions().filter(|each| !each.is_declaration() && !each.name().starts_with(IEEE_HELPER))
        {
            function.set_string_attribute("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        }
    }
}
