//! PTX syntax and validation.
//!
//! [`validate`] runs three layers that meet at plain data: the parser makes a [`Module`], name resolution binds
//! each operand to its declaration, and the checks read both. Each takes linear time and no input makes one panic.
//! Where the PTX manual and ptxas differ, they follow ptxas.

mod check;
mod constant;
mod extent;
mod findings;
#[cfg(test)]
mod fuzz;
mod inlined;
mod isa;
mod join;
mod keywords;
mod lexer;
mod limits;
mod link;
mod parser;
mod positions;
mod post_process;
mod requirement;
mod resolve;
mod signature;
mod size;
pub(crate) mod spelling;
#[cfg(test)]
mod tests;
pub(crate) mod tree;

pub(crate) use check::reach::call_graph;
pub(crate) use check::symbols::is_supplied;
pub(crate) use constant::Constant;
use findings::Findings;
pub(crate) use inlined::name_inlined_functions;
#[cfg(test)]
pub(crate) use isa::proof::samples;
pub(crate) use join::{Piece, join};
pub(crate) use keywords::{Keyword, Linkage, Space, Type};
pub(crate) use link::link;
pub(crate) use post_process::post_process;
pub(crate) use resolve::Binding;
pub(crate) use tree::Module;

use crate::diagnostic::{Allowed, Diagnostic, FileId, Quota, Rule, Span};
use crate::target::{Cuda, Gpu, PtxVersion};

/// The run of ptxas that a text is held to.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Criteria {
    /// The GPU that it will be assembled for; without one, its own `.target`.
    pub(crate) arch: Option<Gpu>,
    /// Without a release, what only some of them refuse is a warning that names them.
    pub(crate) cuda: Option<Cuda>,
    /// Whether a linker will supply the `.extern` symbols.
    pub(crate) relocatable: bool,
    pub(crate) allowed: Allowed,
    /// For each rule, if that is more than usual.
    pub(crate) most_findings: usize,
    pub(crate) measure: Measure,
    pub(crate) may_use_threads: bool,
}

impl Criteria {
    /// Whether a second thread is worth starting.
    fn wants_helper(&self, text: &str) -> bool {
        self.may_use_threads && text.len() >= 1 << 19
    }
}

/// For which kernels a [`Verdict`] has [`Resources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Measure {
    #[default]
    Nothing,
    /// Those that can recurse, without their shared and constant bytes.
    Recursion,
    All,
}

/// What one kernel takes, through all its calls.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Resources {
    pub(crate) kernel: String,
    pub(crate) span: Span,
    pub(crate) shared: u64,
    pub(crate) constant: u64,
    pub(crate) parameters: u64,
    /// A function that it calls, and that calls itself.
    pub(crate) recursive: Option<String>,
}

/// What [`validate`] found.
#[derive(Debug)]
pub(crate) struct Verdict {
    /// In text order.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The GPU of `.target`, if it is one that exists.
    pub(crate) target: Option<Gpu>,
    pub(crate) resources: Vec<Resources>,
    pub(crate) version: Option<PtxVersion>,
    /// The highest version that any `needs-newer-version` finding asks for.
    pub(crate) needed_version: Option<PtxVersion>,
}

/// Whether an error of the validator under this rule only says that ptxas will refuse the text, so that a run of ptxas
/// can disprove it. `under_c` is for a run with `-c` on what was validated as a whole program.
///
/// Two rules say more. ptxas gives an undefined variable storage of its own, and assembles for a later GPU in place of
/// one that it has dropped, so it can accept a text with an `undefined-symbol` or a `target-mismatch`.
pub(crate) fn predicts_refusal(rule: Rule, under_c: bool) -> bool {
    use Rule::*;
    match rule {
        SharedLimit | ConstantLimit | InvalidDirective => !under_c,
        PtxSyntax | InvalidCharacter | InvalidHeader | InvalidIdentifier | UndeclaredName => true,
        NeedsNewerVersion | NeedsNewerGpu | UnsupportedByRelease | RemovedInstruction => true,
        UnknownInstruction | InvalidModifier | InvalidOperand | NarrowAddress => true,
        ZeroAlignment | InvalidAlignment | InvalidType | InvalidDeclaration | InvalidInitialiser => true,
        DuplicateName | DeclarationMismatch | InvalidAlias | InvalidDebugData => true,
        InvalidCall | InvalidParameterUse | ParameterLimit => true,
        _ => false,
    }
}

/// The tree of a text, and its syntax errors.
pub(crate) fn parse(text: &str, file: FileId) -> (Module<'_>, Vec<Diagnostic>) {
    let mut findings = Findings::new(file);
    let module = parser::parse(text, &mut findings, false);
    (module, findings.finish())
}

/// A module whose names are bound to their declarations.
pub(crate) struct Resolved<'a> {
    pub(crate) file: FileId,
    pub(crate) module: Module<'a>,
    /// One for each of [`Module::operands`], at the same index.
    pub(crate) bindings: Vec<Binding>,
}

/// For a text that has been validated. Its faults are not reported again.
pub(crate) fn resolved(text: &str, file: FileId) -> Resolved<'_> {
    let module = parse(text, file).0;
    let bindings = resolve::resolve(&module, &mut Findings::new(file), false).bindings;
    Resolved { file, module, bindings }
}

/// Runs every rule on a text.
pub(crate) fn validate(text: &str, file: FileId, criteria: &Criteria) -> Verdict {
    validate_by(isa::Table::built_in(), text, file, criteria)
}

fn validate_by(table: &'static isa::Table, text: &str, file: FileId, criteria: &Criteria) -> Verdict {
    let mut findings = Findings::under(file, criteria.allowed, criteria.most_findings.max(Quota::USUAL));
    let on_two_cores = criteria.wants_helper(text);
    let module = parser::parse(text, &mut findings, on_two_cores);
    let names = resolve::resolve(&module, &mut findings, on_two_cores);
    check::check(&module, &names, criteria, table, findings)
}
