//! A module that is compiled in parts or pieces gives the code that it gives whole.

mod support;

use support::{Scratch, ptxgen, run};

/// A kernel of some size that calls libdevice and an external function, and counts in `counter`.
fn kernel(name: &str, counter: &str) -> String {
    let steps: String =
        (0..8).map(|step| format!("  %v{} = call float @__nv_expf(float %v{step})\n", step + 1)).collect();
    format!(
        "define ptx_kernel void @{name}(float %v0) {{\n{steps}  call void @sink(float %v8, ptr @{counter})\n  ret void\n}}\n"
    )
}

fn module(kernels: &[(&str, &str)]) -> String {
    let kernels: String = kernels.iter().map(|(name, counter)| kernel(name, counter)).collect();
    format!(
        "@one = internal global i32 0\n@two = internal global i32 0\n@spare = global i32 7\n\
         @llvm.compiler.used = appending global [2 x ptr] [ptr @spare, ptr @two], section \"llvm.metadata\"\n\
         declare float @__nv_expf(float)\ndeclare void @sink(float, ptr)\n{kernels}"
    )
}

/// The lines of code, in an order and with call numbers that do not depend on the order of the functions.
fn code(ptx: &str) -> Vec<&str> {
    let mut lines = support::code_lines(ptx);
    lines.sort_unstable();
    lines
}

#[test]
fn independent_kernels_are_compiled_apart_to_the_same_code() {
    let scratch = Scratch::new();
    let input = scratch.write("k.ll", module(&[("a", "one"), ("b", "two"), ("c", "one")]));
    let split = run(ptxgen().arg(&input).args(["-O3", "-c", "-v"])).ends(0, "2 parts side by side").out;
    // Any option for LLVM keeps the module whole.
    let whole = run(ptxgen().arg(&input).args(["-O3", "-c", "-v", "--llvm-arg=-nvptx-sched4reg=0"])).ends(0, "");
    assert!(!whole.err.contains("parts"), "{}", whole.err);
    assert_eq!(code(&split), code(&whole.out));
    support::assemble(&split, "12.9", true).succeeds();
}

#[test]
fn kernels_that_share_a_variable_stay_together() {
    let scratch = Scratch::new();
    let ran = run(ptxgen().arg(scratch.write("k.ll", module(&[("a", "one"), ("b", "one")]))).args(["-O3", "-c", "-v"]))
        .ends(0, "");
    assert!(!ran.err.contains("parts"), "{}", ran.err);
}

#[test]
fn a_fault_in_any_part_is_reported() {
    for faulty in ["a", "b"] {
        let call = format!("@{faulty}(float %v0) {{\n  call void asm sideeffect \"\", \"{{eax}}\"(i32 0)\n");
        let text = module(&[("a", "one"), ("b", "two")]).replace(&format!("@{faulty}(float %v0) {{\n"), &call);
        run(ptxgen().arg(Scratch::new().write("k.ll", text)).args(["-O3", "-c"])).ends(1, "{eax}");
    }
}

/// What the backend decides across functions: alignments, shared variables, labels, prototypes and order.
const ENTANGLED: &str = r#"
@mine = internal addrspace(3) global [8 x i32] undef
@ours = internal addrspace(3) global [8 x i32] undef
@0 = private constant [3 x i8] c"ab\00"
@table = global [1 x ptr] [ptr @taken]

define ptx_kernel void @first(ptr %p, ptr %f, i32 %i) {
  %pair = load [2 x i32], ptr %p
  %a = call [2 x i32] @aligned.more([2 x i32] %pair)
  %b = call [2 x i32] @taken([2 x i32] %a)
  %c = call [2 x i32] %f([2 x i32] %b)
  store volatile [2 x i32] %c, ptr addrspace(3) @mine
  store volatile i32 %i, ptr addrspace(3) @ours
  call void @exported(ptr @0)
  ret void
}
define internal [2 x i32] @aligned.more([2 x i32] %x) noinline {
  ret [2 x i32] %x
}
define internal [2 x i32] @taken([2 x i32] %x) noinline {
  ret [2 x i32] %x
}
define void @exported(ptr %f) noinline {
  call void %f()
  store volatile i32 1, ptr addrspace(3) @ours
  ret void
}
"#;

#[test]
fn pieces_give_the_declarations_and_code_of_the_whole_under_any_number_of_cores() {
    let scratch = Scratch::new();
    let input = scratch.write("k.ll", ENTANGLED);
    let pieces = |jobs| {
        run(ptxgen().arg(&input).args(["--piece-size", "1", "-v", jobs])).ends(0, "code generation in 4 pieces").out
    };
    let (split, whole) = (pieces("-j1"), run(ptxgen().arg(&input)).succeeds());
    assert_eq!(split, pieces("-j3"));
    let numbers = regex::Regex::new(r"(prototype_|__unnamed_|depot|__BB)\d+").unwrap();
    let lines = |ptx: &str| {
        code(&numbers.replace_all(ptx, "$1")).into_iter().map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(lines(&split), lines(&whole));
    assert!(
        split.contains("\t.shared .align 16 .b8 mine[32]") && split.contains("\n.shared .align 16 .b8 ours[32]"),
        "{split}"
    );
    support::assemble(&split, "12.9", false).succeeds();
}

#[test]
fn a_module_that_cannot_be_split_says_why() {
    let input = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/target/debug-info.ll");
    run(ptxgen().args([input, "--piece-size", "1", "-v"]))
        .ends(0, "code generation in one piece: it has debug information");
}

/// Symbols that a piece refers to only through metadata, a constant or another variable, and a callee that comes later.
const INDIRECT: &str = r#"
@image = addrspace(1) global i64 0
@inner = internal addrspace(1) global [2 x i32] [i32 1, i32 2]
@outer = internal addrspace(1) constant ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @inner, i64 4)

define ptx_kernel void @first(ptr %p, ptr %f) {
  %handle = call i64 @llvm.nvvm.texsurf.handle.internal.p1(ptr addrspace(1) @image)
  store i64 %handle, ptr %p
  call void %f(ptr %p), !callees !1
  call void @later(ptr addrspacecast (ptr addrspace(1) @outer to ptr))
  ret void
}
define void @only_named(ptr %p) {
  store i32 7, ptr %p
  ret void
}
define internal void @later(ptr %p) noinline {
  store volatile i32 9, ptr %p
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(1) @image, !"texture", i32 1}
!1 = !{ptr @only_named}
"#;

#[test]
fn a_piece_has_all_that_it_refers_to() {
    let scratch = Scratch::new();
    let input = scratch.write("k.ll", INDIRECT);
    let split = run(ptxgen().arg(&input).args(["--piece-size", "1", "-v"])).ends(0, "code generation in 3 pieces").out;
    assert_eq!(code(&split), code(&run(ptxgen().arg(&input)).succeeds()));
    assert!(split.contains(".texref image"), "{split}");
}

#[test]
fn a_module_whose_pieces_fail_is_compiled_whole_and_says_so() {
    // Under the lowest PTX version of this GPU, the backend refuses the instruction.
    let text = "define i1 @elect() {\n  %both = call {i32, i1} @llvm.nvvm.elect.sync(i32 -1)\n  \
                %is = extractvalue {i32, i1} %both, 1\n  ret i1 %is\n}\n";
    let ran = run(ptxgen().arg(Scratch::new().write("k.ll", text)).args(["--arch=sm_90", "--piece-size=1", "-v"]));
    assert!(ran.ends(0, "objected to one of several").out.contains("elect.sync"));
}
