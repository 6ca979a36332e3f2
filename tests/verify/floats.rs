//! Each float has a bound on its error. A result within it agrees, and one outside is wrong code.

use crate::support::Scratch;
use crate::{FEW, against, assert_agrees, kernel, verify, with_fault, with_fault_in_ptx};

const LIBDEVICE: &str = "declare float @__nv_sinf(float)\ndeclare float @__nv_cosf(float)\n\
                         declare float @__nv_expf(float)\ndeclare float @__nv_exp2f(float)\n";

/// A kernel that stores `%r`.
fn storing(code: &str) -> String {
    LIBDEVICE.to_owned() + &kernel("float", &format!("{code}\nstore float %r, ptr %out"))
}

#[test]
fn libdevice_is_interpreted_and_a_math_function_must_be_near() {
    let ir = storing("%r = call float @__nv_sinf(float %x)");
    with_fault(&ir, "call float @__nv_sinf", "call float @llvm.sin", FEW).succeeds();
    with_fault(&ir, "call float @__nv_sinf", "call float @__nv_cosf", "").ends(1, "wrong-code");
}

#[test]
fn no_approximation_excuses_a_result_that_is_far_off() {
    for call in [
        "call float @__nv_expf(float %x)",
        "call float @llvm.exp(float %x)",
        "call fast float @llvm.exp(float %x)",
        "call float @llvm.nvvm.ex2.approx.f32(float %x)",
        "call afn float @llvm.sin(float %x)",
        "fdiv fast float 3.0, %x",
    ] {
        let ir = storing(&format!("%near = {call}\n%r = fadd float %near, 1.5"));
        assert_agrees(&ir, &format!("-O3 {FEW}"));
        with_fault(&ir, call, "fadd float 0.0, 0.0", "").ends(1, "wrong-code");
        with_fault(&ir, "%near, 1.5", "%near, 1.5009765625", "").ends(1, "wrong-code");
        with_fault(&ir, "store float %r, ptr %out", "", "").ends(1, "wrong-code");
    }
}

#[test]
fn the_bound_is_that_of_the_documented_accuracy() {
    let ir = storing("%near = call float @llvm.exp2(float %x)\n%r = fmul float %near, 1.0");
    let launch = "--arg f32[1] --arg f32:0.3";
    // One unit in the last place more, and 64.
    with_fault(&ir, "%near, 1.0", "%near, 0x3FF0000020000000", launch).succeeds();
    with_fault(&ir, "%near, 1.0", "%near, 0x3FF0000800000000", launch).ends(1, "wrong-code");
}

#[test]
fn a_sum_may_be_reordered_only_under_its_flag() {
    let sum = |flag: &str, [first, last]: [&str; 2]| {
        storing(&format!("%s = fadd {flag} float %x, {first}\n%r = fadd {flag} float %s, {last}"))
    };
    let [tenth, large] = ["0x3FB99999A0000000", "1000.0"];
    let reordered = sum("", [large, tenth]);
    against(&Scratch::new(), &sum("reassoc nsz", [tenth, large]), &reordered, FEW).succeeds();
    against(&Scratch::new(), &sum("", [tenth, large]), &reordered, "").ends(1, "wrong-code");
    against(&Scratch::new(), &sum("reassoc nsz", [tenth, "1001.0"]), &reordered, "").ends(1, "wrong-code");
}

#[test]
fn one_launch_that_differs_decides_among_many_that_agree() {
    let ir = storing(
        "%near = call fast float @llvm.sqrt(float %x)\n%is = fcmp oeq float %x, 7.0\n%r = select i1 %is, float 2.0, float %near",
    );
    with_fault(&ir, "float 2.0", "float 3.0", "").ends(1, "wrong-code");
}

#[test]
fn a_product_that_ptxas_may_fuse_counts_as_fused() {
    let ir = storing("%p = fmul float %x, %x\n%r = fadd float %p, 0xBFB99999A0000000");
    assert_agrees(&ir, FEW);
    with_fault_in_ptx(&ir, ".rn.f32", ".f32", "").ends(1, "once ptxas fuses");
    // One `.rn` keeps the two apart.
    with_fault_in_ptx(&ir, "mul.rn.f32", "mul.f32", FEW).succeeds();
    assert_agrees(
        &ir.replace(" float %", " contract float %")
            .replace("(ptr %out, contract", "(ptr %out,")
            .replace("store contract", "store"),
        FEW,
    );
}

#[test]
fn contraction_reaches_through_what_is_folded_away_and_across_promoted_halves() {
    let through_one = storing(
        "%square = fmul contract float %x, %x\n%negated = fmul contract float %square, -1.0\n\
         %r = fadd contract float %x, %negated",
    );
    assert_agrees(&through_one, "");
    with_fault(&through_one, "-1.0", "-1.0009765625", "").ends(1, "wrong-code");

    let distributed = storing("%less = fadd contract ninf float %x, -1.0\n%r = fmul contract ninf float %less, %x");
    assert_agrees(&distributed, "--arg f32[1] --arg f32:0");

    let promoted = kernel(
        "bfloat",
        "%root = call contract nnan ninf bfloat @llvm.sqrt(bfloat %x)\n\
         %r = call contract nnan ninf bfloat @llvm.sqrt(bfloat %root)\nstore bfloat %r, ptr %out",
    );
    assert_agrees(&promoted, "--arg bf16[1] --arg bf16:14");
    with_fault(&promoted, "bfloat %root)", "bfloat %x)", "").ends(1, "wrong-code");
}

#[test]
fn a_difference_within_a_loose_bound_is_no_agreement() {
    // The difference of two approximations has no digit that is sure.
    let ir = storing(
        "%a = call afn float @llvm.exp(float %x)\n%b = call afn float @llvm.exp(float %x)\n\
         %d = fsub float %a, %b\n%r = fdiv float 1.0, %d",
    );
    with_fault(&ir, "fdiv float 1.0, %d", "fadd float 1.0, %d", "--arg f32[1] --arg f32:0.3").ends(3, "tight bound");
}

#[test]
fn an_error_passes_through_memory_and_shuffles() {
    let ir = "@slot = internal addrspace(3) global [32 x float] undef\n".to_owned()
        + &kernel(
            "float",
            "%lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()\n%near = call afn float @llvm.exp(float %x)\n\
             %own = getelementptr float, ptr addrspace(3) @slot, i32 %lane\nstore volatile float %near, ptr addrspace(3) %own\n\
             %back = load volatile float, ptr addrspace(3) %own\n\
             %r = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %back, i32 1, i32 31)\n\
             %at = getelementptr float, ptr %out, i32 %lane\nstore float %r, ptr %at",
        );
    let flags = format!("--block 32 {FEW}");
    with_fault(&ir, "call afn float", "call float", &flags).succeeds();
    with_fault(&ir, "llvm.exp(", "llvm.exp2(", &flags).ends(1, "wrong-code");
}

#[test]
fn an_error_does_not_pass_to_an_exact_value_that_assembly_or_a_shuffle_moves_later() {
    // The half that is stored first is an inexact zero, and so is the low half of 1.75 and of the zero that is loaded.
    let start = "%small = call afn float @llvm.exp(float -16.0)\n%tiny = fmul float %small, 0.125\n\
                 %narrow = fptrunc float %tiny to half\n%scaled = fmul half %narrow, 0.0\n%zero = fadd nsz half %scaled, 0.0\n\
                 %bits = bitcast half %zero to i16\n\
                 call void asm sideeffect \"st.b16 [$0], $1;\", \"l,h\"(ptr %out, i16 %bits)\n";
    let end = "%float = bitcast i32 %moved to float\n%r = fadd float %float, 2.0\n\
               %at = getelementptr float, ptr %out, i32 1\nstore float %r, ptr %at";
    for moving in [
        "call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 1, i32 1071644672, i32 0, i32 31)",
        "call i32 asm sideeffect \"ld.b32 $0, [$1];\", \"=r,l\"(ptr %x)",
    ] {
        let ir = kernel("ptr", &format!("{start}%moved = {moving}\n{end}"));
        with_fault(&ir, "%float, 2.0", "%float, 2.5", "--block 1 --arg f32[2] --arg f32[]:1.75").ends(1, "wrong-code");
    }
}

#[test]
fn a_store_that_the_ptx_leaves_out_is_no_agreement_even_where_its_bound_is_loose() {
    // The quotient has a tight bound where `%x` is not 0.
    let ir = storing(
        "%a = call afn float @llvm.exp(float 0.5)\n%b = call afn float @llvm.exp(float 0.5)\n%d = fsub float %a, %b\n\
         %sum = fadd float %d, %x\n%r = fdiv float 1.0, %sum",
    );
    let guarded = "%is = fcmp oeq float %x, 0.0\nbr i1 %is, label %end, label %do\nend:\nret void\ndo:\nstore float";
    with_fault(&ir, "store float", guarded, "").ends(3, "the PTX does not write byte");
}

#[test]
fn sincospi_gives_both_results() {
    let ir =
        kernel("float", "%r = call { float, float } @llvm.sincospi.f32(float %x)\nstore { float, float } %r, ptr %out");
    verify(&ir, FEW).succeeds();
    with_fault(&ir, "llvm.sincospi", "llvm.sincos", "").ends(1, "wrong-code");
}
