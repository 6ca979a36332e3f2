//! What a finding and a verdict say.

use crate::support::{Ran, Scratch, ptxgen, run};
use crate::{FEW, against, command, kernel, verify, with_fault};

/// Runs the command that a finding gives.
fn replay(scratch: &Scratch, finding: &str) -> Ran {
    let words =
        finding.split("this shows it again: ptxgen ").nth(1).and_then(|rest| shlex::split(rest.lines().next()?));
    run(ptxgen().current_dir(scratch.path()).args(words.expect("there is a command")))
}

#[test]
fn a_difference_has_its_store_both_values_and_a_command_that_shows_it() {
    let scratch = Scratch::new();
    let ir = kernel("i32", "store i32 1, ptr %out\n%at = getelementptr i8, ptr %out, i64 4\nstore i32 -7, ptr %at");
    let ran = against(&scratch, &ir, &ir.replace("-7", "8"), "").ends(1, "k.ll:4:1");
    let ran = ran.ends(1, "at byte 4 of argument 0, the IR stores -7 (0xfffffff9), and the PTX stores 8 (0x00000008)");
    assert!(ran.err.contains("other.ptx:") && ran.err.contains("the PTX stores it here"), "{}", ran.err);
    assert_eq!(ran.out, "`k`: differs; 100% of its 4 instructions ran, and 100% of the PTX's 5\n");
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
fn a_trap_that_the_ptx_has_lost_is_wrong_code() {
    let checked = "%is = icmp eq i32 %x, 3\nbr i1 %is, label %bad, label %good\n\
                   bad:\ncall void @llvm.trap()\nbr label %good\ngood:\nstore i32 %x, ptr %out";
    with_fault(&kernel("i32", checked), "call void @llvm.trap()", "", "").ends(1, "does not trap where the IR does");
}

#[test]
fn the_command_of_a_launch_with_overlapping_buffers_shows_it() {
    let ir = kernel(
        "ptr",
        "store i32 1, ptr %out\nstore i32 2, ptr %x\n%r = load i32, ptr %out\n\
                            %at = getelementptr i32, ptr %out, i64 9\nstore i32 %r, ptr %at",
    );
    let scratch = Scratch::new();
    let ran = against(&scratch, &ir, &ir.replace("store i32 %r", "store i32 1"), "").ends(1, "--arg arg:");
    replay(&scratch, &ran.err).succeeds();
}

#[test]
fn what_cannot_be_told_has_its_reason_and_its_line() {
    let division = kernel("i32", "%r = udiv i32 6, %x\nstore i32 %r, ptr %out");
    verify(&division, "--arg i32[1] --arg i32:2").succeeds();
    verify(&division, "--arg i32[1] --arg i32:0")
        .ends(3, "the IR is undefined: it divides by zero")
        .ends(3, "k.ll:2:1");
    verify(&division, "--arg i8[2] --arg i32:2").ends(3, "4 bytes at byte 0 of argument 0").ends(3, "k.ll:3:1");
    verify(&division, "--arg i32[1]").ends(2, "takes 2 arguments");
    verify(&division, "--kernel other").ends(2, "there is no kernel `other`");
    verify("define void @f() {\nret void\n}", "").ends(3, "there is no kernel to verify");
    verify("define", "").ends(1, "ir-syntax");
}

#[test]
fn the_advice_is_what_can_help() {
    let wide = kernel("i32", "%r = zext i32 %x to i512\nstore i512 %r, ptr %out");
    verify(&wide, "").ends(3, "cannot interpret a value of the type `i512`").ends(3, "no launch can change that");

    let declared = "declare i32 @elsewhere(i32)\n".to_owned()
        + &kernel("i32", "%r = call i32 @elsewhere(i32 %x)\nstore i32 %r, ptr %out");
    verify(&declared, "-c").ends(3, "add the file that defines it");

    let unreached = "%h = mul i32 %x, 2654435761\n%is = icmp eq i32 %h, 77\nbr i1 %is, label %rare, label %end\n\
                     rare:\nstore i32 1, ptr %out\nbr label %end\nend:";
    verify(&kernel("i32", unreached), "--launches 20").ends(3, "no launch gave a result").ends(3, "raise `--launches`");
}

#[test]
fn a_long_name_is_shortened_in_the_verdict() {
    let arguments = "N7cutlass4gemm9GemmShapeILi128ELi128ELi32EEE".repeat(40);
    let name = format!("_Z6KernelI{arguments}EvPi");
    let scratch = Scratch::new();
    scratch.write("k.ll", kernel("i32", "store i32 %x, ptr %out").replace("@k", &format!("@{name}")));
    let verdict = command(&scratch, &format!("verify k.ll {FEW}")).succeeds();
    assert!(verdict.contains("Kernel<") && verdict.len() < 240, "{verdict}");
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
