//! Names and printed text stay text: in PTX, on a terminal and in a CI log.

mod support;

use std::fs::File;

use support::{Scratch, ptxgen, run};

/// Every string of this module that can have any name has `NAME` in it. The kernel stores 1.
const NAMED: &str = r#"source_filename = "NAME"
$"cNAME" = comdat any
@"vNAME" = internal addrspace(3) global i32 undef, section "NAME"
@"gNAME" = global i32 0, comdat($"cNAME")
define internal void @"fNAME"(ptr %"pNAME") noinline section "NAME" !dbg !9 {
"bNAME":
  store volatile i32 1, ptr addrspace(3) @"vNAME", !dbg !12
  br label %"lNAME"
"lNAME":
    #dbg_value(ptr %"pNAME", !10, !DIExpression(), !12)
    #dbg_label(!13, !12)
  store i32 1, ptr %"pNAME", !dbg !14
  ret void, !dbg !12
}
define ptx_kernel void @"kNAME"(ptr %out) "NAME"="NAME" !dbg !5 {
  call void @"fNAME"(ptr %out), !dbg !6
  ret void
}
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!3}
!llvm.ident = !{!0}
!0 = !{!"NAME"}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, producer: "PRODUCER", emissionKind: KIND)
!2 = !DIFile(filename: "FILE", directory: "DIRECTORY")
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !DISubroutineType(types: !{})
!5 = distinct !DISubprogram(name: "k", file: !2, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!6 = !DILocation(line: 2, column: 1, scope: !5)
!9 = distinct !DISubprogram(name: "FUNCTION", file: !2, line: 4, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!10 = !DILocalVariable(name: "VARIABLE", scope: !9, file: !2, type: !DIBasicType(name: "TYPE", size: 64))
!12 = !DILocation(line: 5, column: 1, scope: !9)
!13 = !DILabel(scope: !9, name: "LABEL", file: !2, line: 5)
!14 = !DILocation(line: 7, column: 1, scope: !15, inlinedAt: !DILocation(line: 6, scope: !16))
!15 = distinct !DISubprogram(name: "INLINED", file: !2, line: 7, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!16 = !DILexicalBlockFile(scope: !9, file: !DIFile(filename: "CALLER", directory: ""), discriminator: 0)
"#;

const PLACES: [&str; 10] =
    ["NAME", "PRODUCER", "FILE", "DIRECTORY", "FUNCTION", "VARIABLE", "TYPE", "LABEL", "INLINED", "CALLER"];

#[test]
fn no_name_becomes_an_instruction() {
    let scratch = Scratch::new();
    let prose = regex::Regex::new(r#"//[^\r\n]*|"[^"\r\n]*""#).unwrap();
    for (kind, flags) in [
        ("LineTablesOnly", "--arch=sm_80"),
        ("LineTablesOnly", "--arch=sm_90 --piece-size=1"),
        ("FullDebug", "-O0"),
        ("FullDebug", "-asm-verbose"),
    ] {
        for place in PLACES {
            let name = r"a\0Atrap;//\0Dtrap;//\22;trap;*/trap;\5C";
            let input = scratch.write("k.ll", NAMED.replace(place, name).replace("KIND", kind));
            let job = |words: &[&str]| run(ptxgen().args(words).arg(&input).args(flags.split(' ')));
            let ptx = job(&["--ptxas", support::ptxas("12.9").to_str().unwrap()]).succeeds();
            assert!(!prose.replace_all(&ptx, "").contains("trap;"), "{place} under {flags}:\n{ptx}");
            assert!(job(&["run", "--arg=i32[1]"]).succeeds().ends_with("1\n"), "{place} under {flags}");
        }
    }
}

fn assert_is_text(shown: &str) {
    let is_command =
        |line: &str| line.trim_start().starts_with("::error::") || line.contains("##[") || line.contains("##vso[");
    assert!(!shown.contains(['\x1b', '\r', '\u{9b}']) && !shown.lines().any(is_command), "{shown}");
}

#[test]
fn no_name_drives_a_terminal_or_a_log() {
    let scratch = Scratch::new();
    let name = r"\1B[2J\C2\9B\0D\0A::error::x ##[error] ##vso[task.complete]";
    let named = PLACES.iter().fold(NAMED.replace("KIND", "FullDebug"), |text, place| text.replace(place, name));
    scratch.write("k.ll", named);
    for line in [
        "check k.ll -v --resources",
        "check k.ll --strict --format markdown",
        "abi k.ll --functions --globals",
        "run k.ll --arg null --trace 0",
        "run k.ll --kernel other",
        "verify k.ll --launches 1",
    ] {
        let ran = run(ptxgen().current_dir(scratch.path()).args(line.split(' ')));
        let shown = ran.out + &ran.err;
        assert!(shown.contains("vso"), "`{line}` shows no name:\n{shown}");
        assert_is_text(&shown);
    }
}

const PRINTED: &[u8] = b"\xc2\xb5s\t\x1b[2J\xff\n::error::forged\n";

/// It prints `PRINTED` byte by byte, and then half of a line whose argument is a bad pointer.
const PRINTS: &str = r#"
@text = constant [27 x i8] c"\C2\B5s\09\1B[2J\FF\0A::error::forged\0A\00"
@last = constant [10 x i8] c"before %s\00"
declare i32 @putchar(i32)
declare i32 @printf(ptr, ...)
define ptx_kernel void @k() {
entry:
  br label %loop
loop:
  %at = phi ptr [ @text, %entry ], [ %next, %print ]
  %byte = load i8, ptr %at
  %is_end = icmp eq i8 %byte, 0
  br i1 %is_end, label %end, label %print
print:
  %character = zext i8 %byte to i32
  call i32 @putchar(i32 %character)
  %next = getelementptr i8, ptr %at, i32 1
  br label %loop
end:
  call i32 (ptr, ...) @printf(ptr @last, ptr inttoptr (i64 8 to ptr))
  ret void
}"#;

#[test]
fn what_a_kernel_prints_is_escaped_unless_it_has_a_file_of_its_own() {
    let scratch = Scratch::new();
    let input = scratch.write("k.ll", PRINTS);
    let piped = run(ptxgen().arg("run").arg(&input)).ends(1, "[out-of-bounds]").out;
    assert_eq!(piped, "µs\t\\u{1b}[2J\\xff\n:\\:error::forged\nbefore ");

    let path = scratch.path().join("printed");
    run(ptxgen().arg("run").arg(&input).stdout(File::create(&path).unwrap())).ends(1, "[out-of-bounds]");
    assert_eq!(std::fs::read(&path).unwrap(), [PRINTED, b"before "].concat());

    let log = File::create(&path).unwrap();
    run(ptxgen().arg("run").arg(&input).stdout(log.try_clone().unwrap()).stderr(log));
    assert!(std::fs::read_to_string(&path).unwrap().starts_with(&piped));
}
