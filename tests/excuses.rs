//! One finding of `ptxgen run` is excused by its site, in `ptxgen.toml` or in a baseline, and hides no other.

mod support;

use std::path::Path;

use support::{Ran, Scratch, ptxgen, run};

/// Thread 0 stores to a word that thread 1 loads twice. The two races have the store in common, so they are one finding.
const TWO_RACES: &str = ".version 7.0
.target sm_70
.address_size 64
.entry k(.param .u64 data) {
  .reg .u64 %p; .reg .u32 %t, %a, %b; .reg .pred %is_first, %is_second;
  ld.param.u64 %p, [data];
  mov.u32 %t, %tid.x;
  setp.eq.u32 %is_first, %t, 0;
  setp.eq.u32 %is_second, %t, 1;
  @%is_first st.global.v2.u32 [%p], {1, 2};
  @%is_second ld.global.u32 %a, [%p];
  @%is_second ld.global.u32 %b, [%p+4];
  @%is_second st.global.v2.u32 [%p+8], {%a, %b};
}
";
const SECOND_LOAD: &str = "ld.global.u32 %b, [%p+4]";

/// Each thread stores its number through a pointer that it keeps in its frame.
const UNOPTIMISED: &str = "define ptx_kernel void @k(ptr %data) noinline optnone {
  %slot = alloca ptr
  store ptr %data, ptr %slot
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %p = load ptr, ptr %slot
  store i32 %t, ptr %p
  ret void
}
";

/// Thread 0 stores, and thread 1 loads in a function that was inlined.
const WITH_LINES: &str = r#"define ptx_kernel void @k(ptr %data) !dbg !4 {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_first = icmp eq i32 %t, 0
  br i1 %is_first, label %writer, label %reader
writer:
  store i32 1, ptr %data, !dbg !8
  ret void
reader:
  %old = load i32, ptr %data, !dbg !7
  %next = getelementptr i32, ptr %data, i32 1
  store i32 %old, ptr %next, !dbg !6
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "count.cu", directory: "/build/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(name: "k", file: !1, line: 20, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "peek", file: !9, line: 2, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DILocation(line: 24, column: 3, scope: !4)
!7 = !DILocation(line: 3, column: 10, scope: !5, inlinedAt: !6)
!8 = !DILocation(line: 22, column: 7, scope: !4)
!9 = !DIFile(filename: "peek.h", directory: "")
"#;

fn ptxgen_in(scratch: &Scratch, line: &str) -> Ran {
    run(ptxgen().current_dir(scratch.path()).args(line.split_whitespace()))
}

/// Runs the text as the file `name`, with a buffer for its first parameter.
fn launch(scratch: &Scratch, name: &str, text: &str, flags: &str) -> Ran {
    scratch.write(name, text);
    ptxgen_in(scratch, &format!("run {name} --block 2 --arg u32[64] {flags}"))
}

fn excusing(keys: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("ptxgen.toml", format!("[[excuse]]\nrule = \"data-race\"\n{keys}\n"));
    scratch
}

fn baseline(scratch: &Scratch) -> serde_json::Value {
    let bytes = std::fs::read(scratch.path().join("b.json")).expect("there is a baseline");
    serde_json::from_slice(&bytes).expect("it is JSON")
}

#[test]
fn an_excused_race_hides_no_other_with_the_same_store() {
    let both = launch(&Scratch::new(), "k.ptx", TWO_RACES, "").ends(1, "");
    assert_eq!(both.err.matches("[data-race]").count(), 1, "{}", both.err);
    for (at, left) in
        [(r#"["k.ptx:10", "k.ptx:11"]"#, "%b"), (r#"["k.ptx:12", "k.ptx:10"]"#, "%a"), ("'k.ptx:11'", "%b")]
    {
        let ran = launch(&excusing(&format!("at = {at}")), "k.ptx", TWO_RACES, "");
        ran.ends(1, &format!("ld.global.u32 {left}")).ends(1, "note: 1 finding is excused");
    }
}

#[test]
fn a_race_that_is_excused_in_thousands_of_blocks_hides_none_in_the_last() {
    let text = ".version 7.0\n.target sm_70\n.address_size 64
        .entry k(.param .u64 unused) {
          .reg .u32 %t, %block; .reg .pred %is_last; .shared .u32 known, new;
          mov.u32 %t, %tid.x; mov.u32 %block, %ctaid.x; setp.eq.u32 %is_last, %block, 2999;
          st.shared.u32 [known], %t;
          @%is_last st.shared.u32 [new], %t;
        }";
    let scratch = excusing("at = 'k.ptx:7'");
    launch(&scratch, "k.ptx", text, "--grid 2999 -j1").ends(0, "is excused");
    launch(&scratch, "k.ptx", text, "--grid 3000 -j1").ends(1, "of `new`");
}

#[test]
fn an_excuse_covers_only_its_rule_kernel_file_and_line() {
    for (keys, status) in [
        ("at = 'k.ptx:10'\nreason = 'known'", 0),
        ("kernel = 'k'", 0),
        ("at = 'k.ptx:10'\nkernel = 'other'", 1),
        ("at = 'k.ptx:13'", 1),
        ("at = 'other/k.ptx:10'", 1),
        ("at = ['k.ptx:11', 'k.ptx:12']", 1),
    ] {
        launch(&excusing(keys), "k.ptx", TWO_RACES, "").ends(status, "");
    }
    let scratch = excusing("kernel = 'k'");
    launch(&scratch, "k.ptx", TWO_RACES, "--no-config").ends(1, "[data-race]");
    launch(&scratch, "k.ptx", &TWO_RACES.replace("\n}", "\ntrap;\n}"), "").ends(1, "[trap]");
}

#[test]
fn an_excuse_may_name_the_source_an_inlined_call_or_the_ir() {
    for (at, status) in [
        ("'count.cu:22'", 0),
        ("['src/count.cu:22', 'peek.h:3']", 0),
        ("'count.cu:24'", 0),
        ("'k.ll:9'", 0),
        ("'count.cu:23'", 1),
        ("'unt.cu:22'", 1),
        ("['peek.h:3', 'count.cu:24']", 1),
    ] {
        launch(&excusing(&format!("at = {at}")), "k.ll", WITH_LINES, "").ends(status, "");
    }
}

#[test]
fn an_excuse_that_could_never_apply_is_refused() {
    for (keys, why) in [
        ("", "needs `at` or `kernel`"),
        ("at = 'k.ptx'", "is no `FILE:LINE`"),
        ("at = 'k.ptx:10:3'", "is no `FILE:LINE`"),
        ("at = ['a:1', 'b:2', 'c:3']", "one place, or the two"),
        ("kernal = 'k'", "did you mean `kernel`?"),
        ("kernel = 'k'\n[[excuse]]\nrule = 'recursion'\nkernel = 'k'", "`recursion` cannot be excused"),
        ("kernel = 'k'\n[[excuse]]\nrule = 'unsupported-instruction'\nkernel = 'k'", "cannot be excused"),
    ] {
        launch(&excusing(keys), "k.ptx", TWO_RACES, "").ends(2, why);
    }
}

#[test]
fn the_configuration_sets_levels_and_names_the_baseline() {
    let scratch = Scratch::new();
    scratch.write("ptxgen.toml", "[rules]\ndata-race = 'warn'");
    launch(&scratch, "k.ptx", TWO_RACES, "").ends(0, "warning[data-race]");
    launch(&scratch, "k.ptx", TWO_RACES, "--deny data-race").ends(1, "error[data-race]");
    launch(&scratch, "k.ptx", TWO_RACES, "--update-baseline").ends(2, "no baseline to update");
    scratch.write("ptxgen.toml", "baseline = 'b.json'");
    launch(&scratch, "k.ptx", TWO_RACES, "--update-baseline").succeeds();
    launch(&scratch, "k.ptx", TWO_RACES, "").ends(0, "is excused");
}

#[test]
fn a_baseline_tells_two_races_apart() {
    let scratch = Scratch::new();
    let one_race = TWO_RACES.replace(SECOND_LOAD, "mov.u32 %b, 0");
    launch(&scratch, "k.ptx", &one_race, "--baseline b.json --update-baseline").succeeds();
    launch(&scratch, "k.ptx", &one_race, "--baseline b.json").succeeds();
    launch(&scratch, "k.ptx", TWO_RACES, "--baseline b.json").ends(1, SECOND_LOAD);
    // Another race in the place of the accepted one.
    launch(&scratch, "k.ptx", &one_race.replace("%a, [%p]", "%a, [%p+4]"), "--baseline b.json").ends(1, "[data-race]");
    launch(&scratch, "other.ptx", &one_race, "--baseline b.json").ends(1, "[data-race]");
}

#[test]
fn a_site_in_ptx_outlasts_other_edits_and_other_threads() {
    let scratch = Scratch::new();
    launch(&scratch, "k.ptx", TWO_RACES, "--baseline b.json --update-baseline").succeeds();
    let edited = TWO_RACES
        .replace(".entry k", "\n.entry first() { ret; }\n.entry k")
        .replace("  mov.u32 %t", "  ld.global.u32 %a, [%p+64];\n  mov.u32 %t")
        .replace("%t, 0", "%t, 70")
        .replace("%p", "%pointer");
    launch(&scratch, "k.ptx", &edited, "--kernel k --block 96").ends(1, "[data-race]");
    launch(&scratch, "k.ptx", &edited, "--kernel k --block 96 --baseline b.json").ends(0, "is excused");
}

#[test]
fn a_site_in_ir_outlasts_another_frame_and_the_loss_of_debug_information() {
    let scratch = Scratch::new();
    launch(&scratch, "k.ll", UNOPTIMISED, "-O0 --baseline b.json --update-baseline").succeeds();
    let larger = UNOPTIMISED.replace("  %slot =", "  %more = alloca i64\n  store volatile i64 1, ptr %more\n  %slot =");
    let edited = format!("define void @first() {{\n  ret void\n}}\n{larger}");
    launch(&scratch, "k.ll", &edited, "-O0 --baseline b.json").ends(0, "is excused");
    let second = "  %q = getelementptr i32, ptr %p, i32 1\n  store i32 %t, ptr %q\n  store i32 %t, ptr %p";
    let with_second = UNOPTIMISED.replace("  store i32 %t, ptr %p", second);
    launch(&scratch, "k.ll", &with_second, "-O0 --baseline b.json").ends(1, "ptr %q").ends(1, "is excused");

    launch(&scratch, "k.ll", WITH_LINES, "--baseline b.json --update-baseline").succeeds();
    let moved = WITH_LINES.replace("line: 2", "line: 5");
    launch(&scratch, "k.ll", &moved, "--baseline b.json").ends(0, "is excused");
    launch(&scratch, "k.ll", WITH_LINES, "--baseline b.json --debug-info none").ends(0, "is excused");
}

#[test]
fn the_gate_and_run_keep_each_others_entries() {
    let scratch = Scratch::new();
    scratch.write("k.ptx", TWO_RACES);
    ptxgen_in(&scratch, "check k.ptx --baseline b.json --update-baseline").succeeds();
    let of_gate = baseline(&scratch);
    launch(&scratch, "k.ptx", TWO_RACES, "--baseline b.json --update-baseline").succeeds();
    let of_both = baseline(&scratch);
    assert_eq!((&of_both["version"], &of_both["files"]), (&3.into(), &of_gate["files"]));
    ptxgen_in(&scratch, "check k.ptx --baseline b.json --update-baseline").succeeds();
    assert_eq!(baseline(&scratch), of_both);
    // A launch that cannot see races drops none, and one that has none does.
    launch(&scratch, "k.ptx", TWO_RACES, "--baseline b.json --update-baseline --unchecked").succeeds();
    assert_eq!(baseline(&scratch), of_both);
    launch(&scratch, "k.ptx", TWO_RACES, "--baseline b.json --update-baseline --block 1").succeeds();
    assert_eq!(baseline(&scratch), of_gate);
}

#[test]
fn an_accepted_fault_that_ends_the_launch_still_leaves_no_results() {
    let scratch = Scratch::new();
    let traps = TWO_RACES.replace("\n}", "\ntrap;\n}");
    for flags in ["--update-baseline", "--save 0=out.bin"] {
        launch(&scratch, "k.ptx", &traps, &format!("--baseline b.json {flags}")).ends(0, "warning[ended-early]");
    }
    assert!(!scratch.path().join("out.bin").exists());
    let before = baseline(&scratch);
    let queries = TWO_RACES.replace("  mov.u32 %t", "  txq.width.b32 %a, [image];\n  mov.u32 %t");
    let queries = queries.replace(".entry", ".global .texref image; .entry");
    launch(&scratch, "k.ptx", &queries, "--baseline b.json --update-baseline").ends(3, "[unsupported-instruction]");
    assert_eq!(baseline(&scratch), before);
}

/// The files in that folder never change, so this fails if a site gets another name.
#[test]
fn version_3_of_the_baseline_opens() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/3");
    let words = "run races.ptx --block 2 --arg u32[4] --baseline baseline.json";
    run(ptxgen().current_dir(folder).args(words.split(' '))).ends(0, "is excused");
}
