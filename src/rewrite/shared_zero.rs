//! Variables in shared memory that start as zero. The backend drops that value, so each kernel that can reach one clears
//! it first.

use rustc_hash::FxHashSet;

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Rule};
use crate::llvm::{Function, Global, Linkage};
use crate::target::space;

pub(super) const REWRITE: Rewrite =
    Rewrite { name: "shared-zero", rule: Rule::RewriteInitialiser, rounds: &[Round::First], upstream: &[], run };

/// The threads of a block take turns at the `%b` elements of the type `%T` that start at `%a`.
const CLEAR: &str = "
    entry:
      %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
      %z = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
      %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
      %height = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
      %depth = call i32 @llvm.nvvm.read.ptx.sreg.ntid.z()
      %rows_before = mul i32 %z, %height
      %row = add i32 %rows_before, %y
      %threads_before = mul i32 %row, %width
      %thread = add i32 %threads_before, %x
      %area = mul i32 %width, %height
      %threads = mul i32 %area, %depth
      br label %test
    test:
      %index = phi i32 [ %thread, %entry ], [ %next, %clear ]
      %is_inside = icmp ult i32 %index, %b
      br i1 %is_inside, label %clear, label %done
    clear:
      %element = getelementptr %T, %A %a, i32 %index
      store %T 0, %A %element
      %next = add i32 %index, %threads
      br label %test
    done:";

fn run<'m>(rewriter: &Rewriter<'_, 'm>) {
    let starts_as_zero = |each: &Global<'m>| {
        each.address_space() == space::SHARED && each.initialiser().is_some_and(|value| value.is_zero())
    };
    let editor = &rewriter.editor;
    let mut has_barrier = FxHashSet::default();
    for variable in rewriter.module.variables().filter(starts_as_zero).collect::<Vec<_>>() {
        let reaching = reaching(variable);
        let name = symbol(&variable.name());
        if reaching.iter().any(|&each| rewriter.codegen.relocatable && is_open(each)) {
            let message = format!("{name} is in shared memory, which does not start as zero");
            let finding = Diagnostic::warning(Rule::SharedInitialiser, message)
                .with_note("ptxgen clears it only in the kernels of this module, and those of others can reach it")
                .with_help("write `poison`, and have the kernel store the values before a barrier");
            rewriter.report(variable, finding);
        }
        let fault = || format!("LLVM drops the zeros that {name} starts with in shared memory");
        rewriter.announce(variable, fault, "write `poison`, and clear it as each kernel starts");

        let size = rewriter.layout.size(variable.value_type());
        let alignment = Some(variable.alignment()).filter(|&stated| stated != 0);
        let alignment = alignment.unwrap_or(rewriter.layout.alignment(variable.value_type()));
        let unit = if alignment >= 4 && size.is_multiple_of(4) { 4 } else { 1 };
        let operands = [*variable, rewriter.module.integer(32, size / unit)];
        // Any kernel may call a function whose address is taken.
        let is_anywhere = reaching
            .iter()
            .filter_map(|each| each.as_function())
            .any(|each| !each.is_kernel() && each.has_address_taken());
        let reaches = |each: &Function<'m>| {
            each.is_kernel() && !each.is_declaration() && (is_anywhere || reaching.contains(&**each))
        };
        for kernel in rewriter.module.functions().filter(reaches).collect::<Vec<_>>() {
            // The loop is a function of its own, so that the kernel's `alloca`s stay in its entry block.
            let types = operands.map(|each| each.ty());
            let clear =
                editor.function("clear", editor.ty("void"), &types, Some(editor.integer(8 * unit as u32)), CLEAR);
            let start = || kernel.instructions().next().expect("the kernel has a body");
            if has_barrier.insert(kernel) {
                editor.run(start(), &[], "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)");
            }
            editor.run(start(), &[clear.into(), operands[0], operands[1]], "call void %a(%B %b, i32 %c)");
        }
        variable.set_initialiser(variable.value_type().poison());
        // A `common` variable must start as zero. In shared memory the backend writes both linkages as `.weak`.
        if variable.linkage() == Linkage::LLVMCommonLinkage {
            variable.set_linkage(Linkage::LLVMWeakAnyLinkage);
        }
    }
}

/// The variable, and all the symbols that lead to it.
fn reaching(variable: Global<'_>) -> FxHashSet<Global<'_>> {
    let mut found = FxHashSet::default();
    let mut pending = vec![variable];
    while let Some(symbol) = pending.pop() {
        if found.insert(symbol) {
            pending.extend(symbol.referrers());
        }
    }
    found
}

/// Whether the code of another module can name it.
fn is_open(symbol: Global<'_>) -> bool {
    !symbol.is_local() && !symbol.has_llvm_prefix() && symbol.as_function().is_none_or(|function| !function.is_kernel())
}
