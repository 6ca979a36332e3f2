//! Variables whose initialisers point at each other, or at themselves. The backend wants to define each before its
//! first use, and aborts. One of each cycle is used through a stand-in, which becomes its `.extern` declaration.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::edits::STAND_IN;
use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::llvm::{Global, Linkage};
use crate::ptx::spelling::spelling;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "cycle",
    rule: Rule::RewriteCycle,
    rounds: &[Round::Last],
    upstream: &["https://github.com/llvm/llvm-project/pull/211100"],
    run,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    for variable in cuts(rewriter) {
        let fault = || {
            format!(
                "the initialiser of {} leads back to it, and LLVM cannot order the definitions",
                symbol(&variable.name())
            )
        };
        rewriter.announce(variable, fault, "declare it `.extern` in the PTX before its definition");
        // Only an exported definition can follow a declaration, so a private one needs a name that no other file has.
        if variable.is_local() {
            let mark = FxBuildHasher.hash_one(rewriter.origins.texts().collect::<Vec<_>>());
            variable.set_name(&format!("{}${mark:x}", spelling(&variable.name_bytes())));
            variable.set_linkage(Linkage::LLVMExternalLinkage);
        }
        let forward = &mut rewriter.edits.borrow_mut().forward;
        let name = format!("{STAND_IN}{}_", forward.len());
        forward.push(variable.name());
        variable.hide_behind(&rewriter.editor, &name);
    }
}

/// The variables that an initialiser names.
fn named(variable: Global<'_>) -> Vec<Global<'_>> {
    let mut found = Vec::new();
    let mut pending = Vec::from_iter(variable.initialiser());
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        match value.as_global() {
            Some(symbol) => found.extend(symbol.is_variable().then_some(symbol)),
            None if value.operand_count() > 0 && seen.insert(value) => pending.extend(value.operands()),
            None => {}
        }
    }
    found
}

/// Enough variables to break every cycle: those that a walk in depth meets again while it is inside them.
fn cuts<'m>(rewriter: &Rewriter<'_, 'm>) -> Vec<Global<'m>> {
    let mut is_open = FxHashMap::default();
    let mut cuts = Vec::new();
    let mut path = vec![(None, rewriter.module.variables().collect::<Vec<_>>())];
    while let Some((variable, rest)) = path.last_mut() {
        let Some(next) = rest.pop() else {
            is_open.extend(variable.map(|variable| (variable, false)));
            path.pop();
            continue;
        };
        match is_open.insert(next, false) {
            Some(true) => cuts.push(next),
            Some(false) => {}
            None => {
                is_open.insert(next, true);
                path.push((Some(next), named(next)));
            }
        }
    }
    cuts
}
