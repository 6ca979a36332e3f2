//! Sending the caller each kernel as it was read, for the interpreter.

use super::context::Context;
use super::{describe, libdevice, llvm_options, load, target};
use crate::llvm::Llvm;
use crate::protocol::{Event, Product, Stage, Stop};
use crate::rewrite::{Rewrites, Round};
use crate::verify::{self, Environment};

/// Options of LLVM's under which the backend fuses whatever it can.
const FUSING: [&str; 3] = ["fp-contract=fast", "nvptx-fma-level=", "enable-unsafe-fp-math"];

pub(super) fn export(llvm: &mut Llvm, context: &mut Context<'_>, fuses: bool, is_linked: bool) -> Result<(), Stop> {
    llvm_options::set_user_options(llvm, context)?;
    let (mut module, header) = load::load(context)?;
    let gpu = target::gpu(context, &module)?;
    let codegen = &context.settings.codegen;
    describe::signatures(context, &module);
    let users = module.functions().filter(|each| !each.is_declaration()).map(|each| each.name_bytes()).collect();
    // The compilation reports what these find.
    Rewrites::new(&module, &context.origins, context.settings, gpu).of_module(Round::Interpreted, &mut module);
    libdevice::link(context, &mut module, &header)?;
    module.apply_llc_options();

    context.enter(Stage::Export);
    let precision = llvm_options::precision(codegen, &module);
    let flush = precision.flush_to_zero.is_some();
    let sqrt = precision.approximate_sqrt.is_some();
    let division = precision.approximate_division.is_some();
    let given = |part: &str| codegen.llvm_arguments.iter().any(|each| each.contains(part));
    let keys = [
        ("ARCH", 10 * u32::from(gpu.number())),
        ("FTZ", flush.into()),
        ("PREC_SQRT", (!sqrt).into()),
        ("PREC_DIV", (!division).into()),
    ];
    let environment = Environment {
        origins: &context.origins,
        users,
        reflection: keys.map(|(key, answer)| (format!("__CUDA_{key}"), answer)).into(),
        flushes_float: codegen.flush_to_zero,
        relaxed_atomics: codegen.relaxed_atomics,
        contracts: fuses || codegen.fmad == Some(true) || FUSING.into_iter().any(given),
        approximate_sqrt: sqrt || given("prec-sqrtf32"),
        approximate_division: division || given("prec-divf32"),
        is_linked,
    };
    context.send(Event::Export(verify::export(&module, &environment).into()));
    context.end(Product::default());
    Ok(())
}
