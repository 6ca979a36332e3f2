//! Names that PTX cannot spell, or that it or the backend uses for something else.

use rustc_hash::FxHashSet;

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::llvm::Global;
use crate::ptx::spelling::{is_fit, is_taken, spelling};

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "name",
    rule: Rule::RewriteName,
    rounds: &[Round::Last],
    upstream: &["https://github.com/rust-lang/rust/issues/38789", "https://github.com/llvm/llvm-project/pull/79459"],
    run,
};

fn run<'m>(rewriter: &Rewriter<'_, 'm>) {
    let symbols: Vec<(Vec<u8>, Global<'m>)> = rewriter
        .module
        .symbols()
        .map(|each| (each.name_bytes(), each))
        .filter(|(name, _)| !name.starts_with(b"llvm."))
        .collect();
    let mut names: FxHashSet<Vec<u8>> = symbols.iter().map(|(name, _)| name.clone()).collect();
    for (name, each) in &symbols {
        // A parameter of `f` is called `f_param_0`, and hides a symbol of that name.
        let text = String::from_utf8_lossy(name);
        let is_hidden = text
            .rsplit_once("_param_")
            .is_some_and(|(function, number)| number.parse::<u32>().is_ok() && names.contains(function.as_bytes()));
        // The backend replaces the characters of a name that is not exported.
        let has_bad_character = !name.iter().all(|&byte| is_fit(byte)) && !each.is_local();
        if !is_hidden && !has_bad_character && !name.first().is_some_and(u8::is_ascii_digit) && !is_taken(&text) {
            continue;
        }
        let mut new = spelling(name);
        while !names.insert(new.clone().into_bytes()) {
            new.push('$');
        }
        let fault = || format!("{} cannot be the name of a symbol in PTX", symbol(&text));
        rewriter.announce_if_visible(!each.is_local(), *each, fault, &format!("name it `{new}`"));
        each.set_name(&new);
    }
}
