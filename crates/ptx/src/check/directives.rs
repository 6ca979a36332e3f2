//! `invalid-directive`: launch bounds, attributes and target options that are out of place, zero or in conflict.

use super::Checker;
use crate::diagnostic::{Diagnostic, Rule};
use crate::keywords::Keyword as K;
use crate::tree::{Directive, Extent, Function, FunctionKind, ItemKind};

const CONFLICTS: [(K, K); 2] = [(K::MaxNTid, K::ReqNTid), (K::MaxClusterRank, K::ReqNCtaPerCluster)];

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    for function in module.functions.iter().filter(|function| !function.directives.is_empty()) {
        for directive in &module[function.directives] {
            if let Some((fact, help)) = fault(checker, function, directive) {
                let message = format!("`{}` of {} {fact}", directive.keyword.text(), checker.name(function.name));
                checker.findings.error(Rule::InvalidDirective, directive.at, message, help);
            }
        }
        for (loose, exact) in CONFLICTS {
            if let (Some(first), Some(second)) =
                (module.directive(function.directives, loose), module.directive(function.directives, exact))
            {
                let message =
                    format!("{} has both `{}` and `{}`", checker.name(function.name), loose.text(), exact.text());
                let finding = Diagnostic::error(Rule::InvalidDirective, message)
                    .with_label(checker.findings.span(second.at), "this says more")
                    .with_help(format!("remove `{}`", loose.text()));
                checker.findings.add(first.at, finding);
            }
        }
    }
    if !checker.criteria.relocatable {
        for unified in module.directives.iter().filter(|directive| directive.keyword == K::Unified) {
            let message = "`.unified` is only for relocatable code";
            checker.findings.error(Rule::InvalidDirective, unified.at, message, "pass `-c`, or remove it");
        }
    }
    if let Some(at) =
        checker.target_option("texmode_independent").filter(|_| checker.has_target_option("texmode_unified"))
    {
        checker.findings.error(Rule::InvalidDirective, at, "`.target` names both texture modes", "keep one");
    }
    if let Some(at) =
        checker.target_option("map_f64_to_f32").filter(|_| checker.target.is_some_and(|(gpu, _)| gpu.number() >= 13))
    {
        checker.findings.error(
            Rule::InvalidDirective,
            at,
            "`map_f64_to_f32` is only for GPUs before sm_13",
            "remove it",
        );
    }
}

fn fault(
    checker: &Checker<'_, '_>,
    function: &Function,
    directive: &Directive,
) -> Option<(&'static str, &'static str)> {
    let module = checker.module;
    let is_kernel = function.kind == FunctionKind::Entry;
    let is_bound =
        matches!(directive.keyword, K::MaxNTid | K::ReqNTid | K::MaxNReg | K::MinNCtaPerSm | K::MaxNCtaPerSm);
    let is_of_cluster = matches!(
        directive.keyword,
        K::ReqNCtaPerCluster | K::ExplicitCluster | K::MaxClusterRank | K::BlocksAreClusters
    );
    let has = |keyword| module.directive(function.directives, keyword).is_some();
    Some(match directive.keyword {
        _ if (is_bound || is_of_cluster) && !is_kernel => {
            ("is only for kernels", "remove it, or make the function an `.entry`")
        }
        _ if (is_bound || is_of_cluster) && function.body.is_none() => {
            ("is on a declaration", "move it to the definition")
        }
        _ if is_bound && module.integers(directive.operands).any(|number| number == 0) => {
            ("is zero", "write a positive number, or remove it")
        }
        K::MaxNTid | K::ReqNTid | K::ReqNCtaPerCluster if module[directive.operands].len() > 3 => {
            ("has more than three dimensions", "give x, y and z at most")
        }
        K::MaxNCtaPerSm if !checker.is_before(2, 1) => ("was removed in PTX 2.1", "write `.minnctapersm`"),
        K::NoReturn if is_kernel => ("is not for kernels", "remove it"),
        K::NoReturn if !function.results.is_empty() => ("conflicts with its result", "remove one of the two"),
        K::BlocksAreClusters if !has(K::ReqNTid) || !has(K::ReqNCtaPerCluster) => {
            ("needs the size of a block and of a cluster", "add `.reqntid` and `.reqnctapercluster`")
        }
        _ => return None,
    })
}

impl Checker<'_, '_> {
    /// Where the header's `.target` has this word.
    pub(super) fn target_option(&self, word: &str) -> Option<Extent> {
        let module = self.module;
        let header = module.items.iter().map_while(|item| match item.kind {
            ItemKind::Directive(index) => {
                Some(&module.directives[index as usize]).filter(|each| matches!(each.keyword, K::Version | K::Target))
            }
            _ => None,
        });
        // The bound keeps the time linear.
        header
            .flat_map(|directive| &module[directive.operands])
            .take(16)
            .map(|operand| operand.at)
            .find(|&at| module.text(at) == word)
    }

    pub(super) fn has_target_option(&self, word: &str) -> bool {
        self.target_option(word).is_some()
    }
}
