//! Which symbols the exported ones lead to, and by which chain.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::llvm::{Global, Linkage, Module};

/// Each symbol that is reached, with the one that it was first reached from.
pub(crate) struct Reach<'m>(FxHashMap<Global<'m>, Option<Global<'m>>>);

impl<'m> Reach<'m> {
    /// Chains from kernels are found first, and each is a shortest one.
    pub(crate) fn new(module: &'m Module<'m>) -> Self {
        let is_kept = |each: &Global<'_>| {
            let may_go = matches!(
                each.linkage(),
                Linkage::LLVMLinkOnceAnyLinkage
                    | Linkage::LLVMLinkOnceODRLinkage
                    | Linkage::LLVMAvailableExternallyLinkage
            );
            !each.is_local() && !each.is_declaration() && !may_go
        };
        let (kernels, others): (Vec<_>, Vec<_>) = module
            .symbols()
            .chain(module.ifuncs())
            .filter(is_kept)
            .partition(|each| each.as_function().is_some_and(|each| each.is_kernel()));
        Self::from(module, [kernels, others])
    }

    /// Chains from the first list of roots are found first.
    pub(crate) fn from<const N: usize>(module: &'m Module<'m>, roots: [Vec<Global<'m>>; N]) -> Self {
        let mut referred = FxHashMap::<_, Vec<_>>::default();
        for symbol in module.symbols().chain(module.ifuncs()) {
            symbol.referrers().for_each(|referrer| referred.entry(referrer).or_default().push(symbol));
        }
        let mut reached = FxHashMap::default();
        for roots in roots {
            let mut pending: VecDeque<_> = roots.into_iter().map(|root| (root, None)).collect();
            while let Some((symbol, from)) = pending.pop_front() {
                reached.entry(symbol).or_insert_with(|| {
                    pending.extend(referred.get(&symbol).into_iter().flatten().map(|&next| (next, Some(symbol))));
                    from
                });
            }
        }
        Self(reached)
    }

    pub(crate) fn has(&self, symbol: Global<'m>) -> bool {
        self.0.contains_key(&symbol)
    }

    /// The symbols that lead to it, nearest first.
    pub(crate) fn chain(&self, symbol: Global<'m>) -> impl Iterator<Item = Global<'m>> {
        std::iter::successors(Some(symbol), |each| *self.0.get(each)?).skip(1)
    }
}
