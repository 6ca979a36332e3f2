//! Linkages that PTX lacks. LLVM declares such a symbol and never defines it, which ptxas refuses. Nor can PTX define
//! shared memory of no size.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::llvm::{Global, Linkage, TypeKind};
use crate::target::space;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "linkage",
    rule: Rule::RewriteLinkage,
    rounds: &[Round::First],
    upstream: &["https://github.com/llvm/llvm-project/pull/108267"],
    run,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    let is_relocatable = rewriter.codegen.relocatable;
    for each in rewriter.module.symbols().collect::<Vec<_>>() {
        let has = |linkage: &'static str| move || format!("{} is `{linkage}`, which PTX lacks", symbol(&each.name()));
        match (each.linkage(), each.as_function()) {
            (Linkage::LLVMAvailableExternallyLinkage | Linkage::LLVMExternalWeakLinkage, _) if !each.is_used() => {
                rewriter.mark_changed();
                each.remove();
            }
            (Linkage::LLVMAvailableExternallyLinkage, Some(function)) if is_relocatable => {
                rewriter.announce(each, has("available_externally"), "declare it without a body");
                function.drop_body();
            }
            (Linkage::LLVMAvailableExternallyLinkage, _) if !is_relocatable => {
                rewriter.announce(each, has("available_externally"), "make it `internal`");
                each.set_linkage(Linkage::LLVMInternalLinkage);
            }
            (Linkage::LLVMExternalWeakLinkage, _) if is_relocatable => {
                rewriter.announce_if_visible(
                    true,
                    each,
                    has("extern_weak"),
                    "declare it plainly, so that the linker must find it",
                );
                each.set_linkage(Linkage::LLVMExternalLinkage);
            }
            (Linkage::LLVMExternalWeakLinkage, _) => {
                rewriter.announce(each, has("extern_weak"), "use a null pointer, since nothing defines it");
                absent(rewriter, each);
            }
            // ptxas refuses an undefined array of no size even if nothing uses it.
            (Linkage::LLVMExternalLinkage, None)
                if each.is_declaration()
                    && !each.is_used()
                    && !is_relocatable
                    && each.address_space() != space::SHARED =>
            {
                each.remove()
            }
            _ if is_empty_shared_array(rewriter, each) => {
                let fault = || format!("{} is shared memory of no size, which PTX cannot define", symbol(&each.name()));
                rewriter.announce(each, fault, "declare it `external`, which makes it the dynamic shared memory");
                each.drop_initialiser();
                each.set_linkage(Linkage::LLVMExternalLinkage);
            }
            _ => {}
        }
    }
}

fn is_empty_shared_array<'m>(rewriter: &Rewriter<'_, 'm>, global: Global<'m>) -> bool {
    global.is_variable()
        && global.is_local()
        && global.is_used()
        && global.address_space() == space::SHARED
        && matches!(global.value_type().kind(), TypeKind::Array(..))
        && rewriter.layout.size(global.value_type()) == 0
}

fn absent<'m>(rewriter: &Rewriter<'_, 'm>, missing: Global<'m>) {
    for call in
        missing.as_function().into_iter().flat_map(|function| function.calls()).filter(|call| call.next().is_some())
    {
        rewriter.editor.run(call, &[], "call void @llvm.trap()");
        call.remove();
    }
    rewriter.replace_symbol(missing, missing.ty().zero());
}
