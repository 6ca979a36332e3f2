//! `ptxgen verify`: what it must find, what it must let pass, and the commands that are built on it.

mod support;

use support::{Ran, Scratch, ptxgen, run};

/// A kernel `k(out, x)` with some code.
fn kernel(parameter: &str, code: &str) -> String {
    format!("define ptx_kernel void @k(ptr %out, {parameter} %x) {{\n{code}\nret void\n}}\n")
}

fn command(scratch: &Scratch, words: &str) -> Ran {
    run(ptxgen().current_dir(scratch.path()).args(words.split_whitespace()))
}

/// Verifies a module against the PTX of another.
fn against(scratch: &Scratch, ir: &str, other: &str, flags: &str) -> Ran {
    scratch.write("k.ll", ir);
    scratch.write("other.ll", other);
    command(scratch, "other.ll --arch sm_70 -o other.ptx").succeeds();
    command(scratch, &format!("verify k.ll --against other.ptx {flags}"))
}

/// The same where the other module has one part of its text replaced.
fn with_fault(ir: &str, right: &str, wrong: &str, flags: &str) -> Ran {
    assert!(ir.contains(right), "the fault changes something");
    against(&Scratch::new(), ir, &ir.replace(right, wrong), flags)
}

/// Runs the command that a finding gives.
fn replay(scratch: &Scratch, finding: &str) -> Ran {
    let words =
        finding.split("this shows it again: ptxgen ").nth(1).and_then(|rest| shlex::split(rest.lines().next()?));
    run(ptxgen().current_dir(scratch.path()).args(words.expect("there is a command")))
}

const THREADS: &str = "
@tile = internal addrspace(3) global [256 x i32] undef
define ptx_kernel void @k(ptr %in, ptr %out, i32 %n) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr i32, ptr %in, i32 %tid
  %own = load i32, ptr %at
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %tid
  store i32 %own, ptr addrspace(3) %slot
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %first = load i32, ptr addrspace(3) @tile
  %next = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %own, i32 1, i32 31)
  %sum = call i32 asm \"add.s32 $0, $1, $2;\", \"=r,r,r\"(i32 %first, i32 %next)
  atomicrmw add ptr %out, i32 %sum monotonic
  ret void
}";

#[test]
fn a_difference_has_its_store_both_values_and_a_command_that_shows_it() {
    let scratch = Scratch::new();
    let ir = kernel("i32", "store i32 1, ptr %out\n%at = getelementptr i8, ptr %out, i64 4\nstore i32 -7, ptr %at");
    let ran = against(&scratch, &ir, &ir.replace("-7", "8"), "").ends(1, "k.ll:4:1");
    let ran = ran.ends(1, "at byte 4 of argument 0, the IR stores -7 (0xfffffff9), and the PTX stores 8 (0x00000008)");
    assert!(ran.err.contains("other.ptx:") && ran.err.contains("the PTX stores it here"), "{}", ran.err);
    assert_eq!(ran.out, "`k`: differs; 100% of its 4 instructions ran\n");
    assert!(replay(&scratch, &ran.err).succeeds().contains("1  8"));
}

#[test]
fn a_difference_has_the_position_in_the_source() {
    let ir = "define ptx_kernel void @k(ptr %out) !dbg !3 {\nstore i32 5, ptr %out, !dbg !4\nret void\n}\n\
              !llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}\n\
              !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)\n\
              !1 = !DIFile(filename: \"k.cu\", directory: \".\")\n!2 = !{i32 2, !\"Debug Info Version\", i32 3}\n\
              !3 = distinct !DISubprogram(name: \"k\", file: !1, unit: !0, spFlags: DISPFlagDefinition, type: !DISubroutineType(types: !{}))\n\
              !4 = !DILocation(line: 12, column: 3, scope: !3)\n";
    with_fault(ir, "i32 5", "i32 6", "").ends(1, "--> k.cu:12:3");
}

#[test]
fn threads_barriers_warps_assembly_and_atomics_are_interpreted() {
    assert!(against(&Scratch::new(), THREADS, THREADS, "--launches 8").succeeds().contains("agrees"));
    for (right, wrong) in
        [("i32 1, i32 31", "i32 2, i32 31"), ("add.s32", "sub.s32"), ("atomicrmw add", "atomicrmw or")]
    {
        with_fault(THREADS, right, wrong, "").ends(1, "error[wrong-code]");
    }
}

#[test]
fn launches_are_steered_toward_rare_code_and_edge_values() {
    let guarded = "%is = icmp eq i32 %x, 7654321\nbr i1 %is, label %rare, label %end\nrare:\nstore i32 1, ptr %out\nbr label %end\nend:";
    with_fault(&kernel("i32", guarded), "store i32 1", "store i32 2", "").ends(1, "u32:0x74cbb1");
    with_fault(&kernel("float", "%r = fneg float %x\nstore float %r, ptr %out"), "fneg float", "fsub float 0.0,", "")
        .ends(1, "0x80000000");
    let far = "%at = getelementptr i32, ptr %out, i32 30000\nstore i32 %x, ptr %at";
    with_fault(&kernel("i32", far), "30000", "30001", "").ends(1, "at byte 120000");
}

#[test]
fn a_pointer_in_a_struct_gets_a_buffer_that_the_command_passes_too() {
    let ir = "define ptx_kernel void @k({ i32, ptr } %s) {\n%p = extractvalue { i32, ptr } %s, 1\nstore i32 77, ptr %p\nret void\n}";
    let scratch = Scratch::new();
    let ran = against(&scratch, ir, &ir.replace("77", "78"), "").ends(1, "of extra buffer 0");
    assert!(replay(&scratch, &ran.err).succeeds().contains("78"));
}

#[test]
fn variables_printed_text_stray_stores_and_faults_are_differences() {
    let variable =
        "@total = addrspace(1) global i32 0\n".to_owned() + &kernel("i32", "store i32 3, ptr addrspace(1) @total");
    with_fault(&variable, "i32 3", "i32 4", "").ends(1, "byte 0 of `total`");
    let printing = "@text = internal constant [4 x i8] c\"one\\00\"\ndeclare i32 @vprintf(ptr, ptr)\n".to_owned()
        + &kernel("i32", "call i32 @vprintf(ptr @text, ptr null)");
    with_fault(&printing, "one", "two", "").ends(1, "the IR prints `one`, and the PTX `two`");
    let plain = kernel("i32", "store i8 1, ptr %out");
    with_fault(&plain, "i8 1", "i16 1", "").ends(1, "at byte 1 of argument 0, the IR leaves");
    with_fault(&plain, "ret void", "call void @llvm.trap()\nret void", "").ends(1, "is at fault where the IR is not");
}

#[test]
fn what_the_ir_leaves_open_agrees() {
    let fused =
        "%p = fmul contract float %x, %x\n%r = fadd contract float %p, 0x3FB99999A0000000\nstore float %r, ptr %out";
    let address = "%slot = alloca i32\nstore ptr %slot, ptr %out";
    for (parameter, code, (right, wrong)) in [
        ("i32", "%r = add nsw i32 2147483647, 1\nstore i32 %r, ptr %out", ("add nsw", "mul")),
        ("i32", "%r = freeze i32 undef\nstore i32 %r, ptr %out", ("undef", "99")),
        (
            "i32",
            "%slot = alloca i32\n%r = load i32, ptr %slot\nstore i32 %r, ptr %out",
            ("load i32, ptr %slot", "add i32 1, 2"),
        ),
        (
            "float",
            "%r = fdiv float 0.0, 0.0\nstore float %r, ptr %out",
            ("fdiv float 0.0, 0.0", "bitcast i32 -1 to float"),
        ),
        ("float", fused, (" contract", "")),
        ("i32", address, ("%slot = alloca i32", "%slot = getelementptr i8, ptr %out, i64 8")),
    ] {
        with_fault(&kernel(parameter, code), right, wrong, "--launches 50").succeeds();
    }
    // Without the flag, or in the bits that the IR defines, the same changes show.
    against(&Scratch::new(), &kernel("float", &fused.replace(" contract", "")), &kernel("float", fused), "")
        .ends(1, "wrong-code");
    with_fault(
        &kernel("i32", "%r = and i32 undef, 15\nstore i32 %r, ptr %out"),
        "and i32 undef, 15",
        "or i32 16, 0",
        "",
    )
    .ends(1, "wrong-code");
    with_fault(&kernel("float", "%r = fdiv float 0.0, 0.0\nstore float %r, ptr %out"), "0.0, 0.0", "1.0, 0.0", "")
        .ends(1, "inf");
}

#[test]
fn libdevice_is_interpreted_and_a_math_function_must_be_near() {
    let ir = "declare float @__nv_sinf(float)\ndeclare float @__nv_cosf(float)\n".to_owned()
        + &kernel("float", "%r = call float @__nv_sinf(float %x)\nstore float %r, ptr %out");
    with_fault(&ir, "call float @__nv_sinf", "call float @llvm.sin", "--launches 50").succeeds();
    with_fault(&ir, "call float @__nv_sinf", "call float @__nv_cosf", "").ends(1, "wrong-code");
}

#[test]
fn a_race_with_other_results_is_neither_agreement_nor_an_alarm() {
    let ir =
        kernel("i32", "%tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n%r = add i32 %tid, 1\nstore i32 %r, ptr %out");
    let ran = with_fault(&ir, "add i32 %tid, 1", "sub i32 32, %tid", "--block 32").ends(3, "but its threads race");
    assert!(ran.out.contains("could not tell"), "{}", ran.out);
    against(&Scratch::new(), &ir, &ir, "--block 32 --launches 2").succeeds();
}

#[test]
fn an_access_that_is_aligned_by_chance_raises_no_alarm() {
    let store = "store volatile i16 %x, ptr getelementptr (i8, ptr @packed, i64 1), align 2\nstore i16 %x, ptr %out";
    let ir = kernel("i16", store) + "@packed = internal global [3 x i8] zeroinitializer, align 1\n";
    with_fault(&ir, "align 1", "align 4", "--launches 4").ends(3, "only because of where a variable lies");
}

#[test]
fn what_cannot_be_told_has_its_reason_and_its_line() {
    let scratch = Scratch::new();
    let verify = |ir: &str, flags: &str| {
        scratch.write("k.ll", ir);
        command(&scratch, &format!("verify k.ll {flags}"))
    };
    let division = kernel("i32", "%r = udiv i32 6, %x\nstore i32 %r, ptr %out");
    verify(&division, "--arg i32[1] --arg i32:2").succeeds();
    verify(&division, "--arg i32[1] --arg i32:0")
        .ends(3, "the IR is undefined: it divides by zero")
        .ends(3, "k.ll:2:1");
    verify(&division, "--arg i8[2] --arg i32:2").ends(3, "4 bytes at byte 0 of argument 0").ends(3, "k.ll:3:1");
    verify(&division, "--arg i32[1]").ends(2, "takes 2 arguments");
    verify(&division, "--kernel other").ends(2, "there is no kernel `other`");
    verify(&kernel("i32", "%r = zext i32 %x to i512\nstore i512 %r, ptr %out"), "")
        .ends(3, "cannot interpret a value of the type `i512`");
    verify(&kernel("i32", "%r = call i32 @llvm.smul.fix(i32 %x, i32 %x, i32 3)\nstore i32 %r, ptr %out"), "")
        .ends(3, "cannot interpret the operation `smul.fix`");
    let unreached = "%h = mul i32 %x, 2654435761\n%is = icmp eq i32 %h, 77\nbr i1 %is, label %rare, label %end\nrare:\nstore i32 1, ptr %out\nbr label %end\nend:";
    verify(&kernel("i32", unreached), "--launches 20").ends(3, "no launch gave a result");
    verify("define void @f() {\nret void\n}", "").ends(3, "there is no kernel to verify");
    verify("define", "").ends(1, "ir-syntax");
}

#[test]
fn the_seed_decides_the_launches() {
    let ir = kernel("i64", "store i64 %x, ptr %out");
    let help = |seed| {
        with_fault(&ir, "store i64 %x", "%r = trunc i64 %x to i8\n%s = zext i8 %r to i64\nstore i64 %s", seed)
            .ends(1, "")
            .err
    };
    assert_eq!(help("--seed 1"), help("--seed 1"));
    assert_ne!(help("--seed 1"), help("--seed 2"));
}

/// llc computes it inexactly.
const REMAINDER: &str =
    "%y = fadd float %x, 1.0\nstore volatile float %y, ptr %out\n%r = frem float %x, 360.0\nstore float %r, ptr %out";

#[test]
fn the_gate_verifies_by_flag_or_key_and_a_baseline_knows_the_findings() {
    let scratch = Scratch::new();
    scratch.write("wrong.ll", kernel("float", REMAINDER));
    scratch.write("undefined.ll", kernel("i32", "store i32 1, ptr null"));
    command(&scratch, "check . --llc 19").succeeds();
    command(&scratch, "check . --verify").ends(0, "warning[unverified]");
    let json = command(&scratch, "check . --llc 19 --verify --format json").ends(1, "").out;
    assert!(support::valid_json(&json, "check-1").to_string().contains("wrong-code"), "{json}");
    for format in ["sarif", "junit", "github"] {
        let out = command(&scratch, &format!("check . --llc 19 --verify --format {format}")).ends(1, "").out;
        assert!(out.contains("wrong-code") && out.contains("the IR stores"), "{out}");
    }
    scratch.write("ptxgen.toml", "verify = true\nlaunches = 100\n");
    command(&scratch, "check . --llc 19").ends(1, "error[wrong-code]");
    command(&scratch, "check . --llc 19 --baseline known.json --update-baseline").succeeds();
    assert!(
        !command(&scratch, "check . --llc 19 --baseline known.json --seed 5").ends(0, "").err.contains("wrong-code")
    );
}

#[test]
fn bisect_and_reduce_go_by_wrong_values() {
    let scratch = Scratch::new();
    scratch.write("k.ll", kernel("float", REMAINDER));
    let table = command(&scratch, "bisect k.ll --llc 19").succeeds();
    assert!(
        regex::Regex::new(r"llc 19\S+ +wrong code +at byte 0 .*\nptxgen +fine").unwrap().is_match(&table),
        "{table}"
    );
    let small = command(&scratch, "reduce k.ll --llc 19 --launches 40").ends(0, "[wrong-code]").out;
    assert!(small.contains("frem") && !small.contains("fadd"), "{small}");
}
