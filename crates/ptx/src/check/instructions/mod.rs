//! Checks each instruction against the table: its mnemonic, then its operands, then the module's header.
//!
//! A module has few distinct mnemonics, so the rows that fit each are looked up once.

mod mnemonic;
mod operands;
mod typed;
mod wording;

use rustc_hash::FxHashMap;

use super::Checker;
use crate::diagnostic::text::list;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::findings::quote;
use crate::isa::Table;
use crate::isa::row::Filling;
use crate::requirement::Requirement;
use crate::target::{Cuda, Gpu};
use crate::tree::{Extent, Instruction, Statement};
use operands::{Matcher, Mismatch};
pub use typed::Mnemonics;
pub(super) use wording::found;

/// A row that a mnemonic fits.
struct Form {
    filling: Filling<'static>,
    requirement: Requirement,
    is_available: bool,
}

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    let mut known: FxHashMap<&str, Result<Vec<Form>, Box<mnemonic::Fault>>> = FxHashMap::default();
    for statement in &module.statements {
        let Statement::Instruction(instruction) = statement else { continue };
        let at = instruction.mnemonic;
        if !instruction.guard.is_empty() {
            guard(checker, instruction);
        }
        match known.entry(module.text(at)).or_insert_with(|| forms(checker, at)) {
            Ok(forms) => against_forms(checker, instruction, forms),
            Err(fault) => {
                let word = Extent { start: at.start + fault.within.start, end: at.start + fault.within.end };
                checker.add_from_table(word, fault.finding.clone());
            }
        }
        if checker.findings.is_full() {
            return;
        }
    }
}

/// The GPUs that have an instruction under some version of PTX. `None` if the table has no such mnemonic.
pub fn gpus_with(mnemonic: &str) -> Option<Vec<Gpu>> {
    let starts = std::iter::once(0).chain(mnemonic.match_indices('.').map(|(start, _)| start));
    let ends = starts.clone().skip(1).chain([mnemonic.len()]);
    let words: Vec<_> = starts.zip(ends).map(|(start, end)| &mnemonic[start..end]).collect();
    let fillings = mnemonic::matches(Table::built_in(), &words);
    let has = |&gpu: &Gpu| fillings.iter().any(|filling| filling.requirements().all(|each| each.takes_target(gpu)));
    (!fillings.is_empty()).then(|| Gpu::all().filter(has).collect())
}

/// Those that the header allows come first, and then those that ask for least: of the GPU, and then of the version.
fn forms(checker: &mut Checker<'_, '_>, at: Extent) -> Result<Vec<Form>, Box<mnemonic::Fault>> {
    let words: Vec<&str> = checker.module.words(at).map(|(word, _)| word).collect();
    let target = checker.target.map(|(target, _)| target);
    let cuda = checker.criteria.cuda;
    let fillings = mnemonic::matches(checker.table, &words);
    let first = fillings.first().ok_or_else(|| Box::new(mnemonic::fault(checker.table, checker.module, at)))?;
    if let Some(&stray) = first.strays.first() {
        let message = format!("ptxas ignores a `{}` in {}", words[stray], quote(checker.module.text(at)));
        checker.findings.add(at, Diagnostic::warning(Rule::InvalidModifier, message).with_help("remove it"));
    }
    let mut forms: Vec<Form> = (fillings.into_iter())
        .map(|filling| {
            let requirement = filling.requirements().fold(Requirement::NONE, |all, one| all.and(one, target, cuda));
            Form { filling, requirement, is_available: checker.meets(&requirement) }
        })
        .collect();
    forms.sort_by_key(|Form { requirement, is_available, .. }| {
        let is_of_other_release = cuda.is_some_and(|cuda| !requirement.takes_release(cuda));
        let needs_other_gpu = target.is_some_and(|target| !requirement.takes_target(target));
        let needed_gpu = needs_other_gpu.then(|| Gpu::all().position(|gpu| requirement.takes_target(gpu)));
        (!is_available, is_of_other_release, needed_gpu, requirement.version)
    });
    Ok(forms)
}

#[inline]
fn against_forms(checker: &mut Checker<'_, '_>, instruction: &Instruction, forms: &[Form]) {
    let mut nearest: Option<(Mismatch, &Form)> = None;
    let gpu = checker.criteria.arch.or(checker.target.map(|(target, _)| target)).map_or(0, Gpu::number);
    let mut lenient = Vec::new();
    for form in forms {
        let matcher = Matcher::new(checker.module, checker.names, &form.filling, gpu);
        match matcher.all(instruction.operands) {
            // The operand that the other releases refuse is what to report.
            Ok(()) if !form.is_available && nearest.is_some() && !form.requirement.releases.is_empty() => {
                lenient.extend(form.requirement.releases);
                break;
            }
            Ok(()) => {
                let takes_braces = |cuda: &Cuda| cuda.release().braces_around_bf16;
                if let Some(braced) =
                    matcher.braced_bf16().filter(|_| !checker.releases().all(|cuda| takes_braces(&cuda)))
                {
                    nearest = Some((braced, form));
                    lenient = Cuda::all().filter(takes_braces).collect();
                    break;
                }
                let at = instruction.mnemonic;
                if let Some(register) = matcher.narrow_address() {
                    narrow_address(checker, register);
                }
                if !form.is_available {
                    let text = checker.module.text(at);
                    checker.require(form.requirement, at, || quote(text));
                }
                return;
            }
            Err(mismatch) if nearest.is_none_or(|(other, _)| mismatch.is_nearer_than(other)) => {
                nearest = Some((mismatch, form));
            }
            Err(_) => {}
        }
    }
    if let Some((mismatch, form)) = nearest {
        let all = forms.iter().map(|form| &form.filling);
        let (at, mut finding) = wording::mismatch(checker, instruction, mismatch, &form.filling, all);
        if !lenient.is_empty() {
            finding = finding.with_note(format!("only ptxas {} takes it", list(&lenient, "or")));
        }
        if checker.releases().any(|cuda| lenient.contains(&cuda)) {
            finding.severity = Severity::Warning;
        }
        checker.add_from_table(at, finding);
    }
}

fn guard(checker: &mut Checker<'_, '_>, instruction: &Instruction) {
    let index = instruction.guard.indices().end - 1;
    if !operands::is_predicate(checker.module, checker.names, index) {
        let message = format!("the guard is {}, and must be a predicate", wording::found(checker, index));
        let finding = Diagnostic::error(Rule::InvalidOperand, message).with_help("make one with `setp`");
        checker.findings.add(checker.module.operands[index].at, finding);
    }
}

/// Global and generic addresses have the module's address size.
fn narrow_address(checker: &mut Checker<'_, '_>, at: Extent) {
    if !checker.has_32_bit_addresses && checker.too_new.insert("a narrow address".to_owned()) {
        let subject = format!("{} as a global or generic address of 32 bits", quote(checker.module.text(at)));
        let help = "keep the address in a 64-bit register; only shared, local and constant addresses can be narrower";
        checker.refuse(Rule::NarrowAddress, at, |cuda| !cuda.release().address_size_32, &subject, help);
    }
}
