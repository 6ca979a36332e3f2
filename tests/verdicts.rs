//! Module rules against the real ptxas, and `check --link` and `--warn`.

mod support;

use support::{Ran, Scratch, assemble, ptxgen, run};

const HEADER: &str = ".version 8.8\n.target sm_90\n.address_size 64\n";
const KERNEL: &str =
    ".visible .entry k(.param .b64 pa) { .reg .b32 r, r2; .reg .b64 d; .reg .b16 h; .reg .pred p; .reg .f32 f; ";

fn module(case: &str) -> String {
    let header = if case.starts_with(".version") { "" } else { HEADER };
    format!("{header}{}\n", case.replace("K{", KERNEL).replace("\\n", "\n"))
}

fn check(flags: &[&str], cases: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let files = cases.iter().enumerate().map(|(index, case)| scratch.write(&format!("{index}.ptx"), module(case)));
    run(ptxgen().args(["check", "--cuda", "12.9"]).args(flags).args(files))
}

#[test]
fn each_module_gets_its_rule_and_the_verdict_of_ptxas() {
    let cases: Vec<_> =
        include_str!("verdicts/modules.txt").lines().filter_map(|line| line.split_once(" | ")).collect();
    assert!(cases.len() > 300);
    for (expected, case) in cases {
        let ours = check(&[], &[case]);
        let theirs = assemble(&module(case), "12.9", false);
        let rule =
            ours.err.split_once("error[").and_then(|(_, rest)| rest.split_once(']')).map_or("ok", |(rule, _)| rule);
        assert_eq!(
            (rule, theirs.status == Some(0)),
            (expected, expected == "ok"),
            "{case}\n{}{}",
            ours.err,
            theirs.err
        );
    }
}

/// Whether the validator and the ptxas of a release accept a module.
fn acceptances(text: &str, release: &str) -> [bool; 2] {
    let scratch = Scratch::new();
    let ours = run(ptxgen().args(["check", "--cuda", release]).arg(scratch.write("in.ptx", text)));
    [ours, assemble(text, release, false)].map(|ran| ran.status == Some(0))
}

#[test]
fn each_release_is_imitated() {
    for (accepting, case) in include_str!("verdicts/releases.txt").lines().filter_map(|line| line.split_once(" | ")) {
        let text = module(case).replace("\\0", "\0").replace("\\z", "\x1a");
        for release in ["11.8", "12.9", "13.5"] {
            assert_eq!(acceptances(&text, release), [accepting.contains(release); 2], "{release}: {case}");
        }
    }
}

#[test]
fn an_operand_that_only_some_releases_take_is_named() {
    let scratch = Scratch::new();
    let file = scratch.write("in.ptx", module("K{mbarrier.init.b64 [d], 0;}"));
    run(ptxgen().arg("check").arg(&file)).ends(0, "warning[invalid-operand]").ends(0, "only ptxas 11.8 or 12.9");
    run(ptxgen().args(["check", "--cuda", "13.5"]).arg(&file)).ends(1, "operand 2").ends(1, "1 to 1048575");
}

#[test]
fn blocks_nest_as_deep_as_in_ptxas() {
    for (depth, is_accepted) in [(1663, true), (1664, false)] {
        let text = module(&format!("K{{{}{}}}", "{".repeat(depth), "}".repeat(depth)));
        assert_eq!(acceptances(&text, "12.9"), [is_accepted; 2], "{depth}");
    }
}

#[test]
fn findings_say_what_was_expected_and_found() {
    let cases = [
        (
            "K{add.s32 r, r, f;}",
            &["operand 3 of `add.s32` is the `.f32` register `f`", "`.b32`, `.u32` or `.s32` register"][..],
        ),
        ("K{mvo.b32 r, 1;}", &["did you mean `mov`?"]),
        ("K{ld.globl.b32 r, [d];}", &["did you mean `.global`?"]),
        ("K{mul.s32.lo r, r, r;}", &["write `mul.lo.s32`"]),
        (".version 7.0 .target sm_75 K{elect.sync r|p, -1;}", &["needs PTX 8.0", "needs sm_90"]),
        (
            ".shared .b8 a[40000], b[10000]; .func g() { .reg .b64 d; mov.u64 d, b; } K{mov.u64 d, a; call g;}",
            &["50000 bytes", "`a` (40000 bytes)"],
        ),
    ];
    for (case, texts) in cases {
        texts.iter().fold(check(&[], &[case]), |ran, text| ran.ends(1, text));
    }
}

#[test]
fn allow_lowers_only_the_rule_that_it_names() {
    check(&["--warn", "unknown-instruction"], &["K{frob r;}"]).ends(0, "warning[unknown-instruction]");
    let flood = format!("K{{{} add.s32 r, f, f;}}", "frob r;".repeat(2000));
    check(&["--warn", "unknown-instruction"], &[&flood]).ends(1, "error[invalid-operand]");
    check(&["--warn", "unknown-instructions"], &["K{}"]).ends(2, "did you mean `unknown-instruction`?");
}

#[test]
fn link_compares_declarations_with_definitions() {
    let caller = |align| {
        format!(".extern .func g(.param .align {align} .b8 a[16]); K{{.param .align {align} .b8 x[16]; call g, (x);}}")
    };
    let callee = |linkage| format!("{linkage} .func g(.param .align 16 .b8 a[16]) {{ ret; }}");
    let link = |files: &[&str]| check(&["--link"], files);
    assert_eq!(link(&[&caller(16), &callee(".visible"), &callee(".weak")]).ends(0, "").err, "");
    link(&[&caller(8), &callee(".visible")])
        .ends(1, "aligned to 8, but defined with parameter 1 as `.param .b8[16]` aligned to 16");
    link(&[&caller(16)]).ends(1, "error[undefined-symbol]");
    link(&[&caller(16), &callee("")]).ends(1, "this one is private");
    link(&[&callee(".visible"), &callee(".visible")]).ends(1, "error[duplicate-name]");
    let user = ".extern .global .b32 v[4]; K{ld.global.b32 r, [v];}";
    link(&[user, ".visible .global .align 4 .b8 v[16];"]).ends(0, "");
    link(&[user, ".visible .global .b32 v[2];"]).ends(1, "error[declaration-mismatch]");
    link(&[".extern .func vprintf(); .extern .func unused(); .extern .shared .b8 s[]; K{call vprintf; mov.u64 d, s;}"])
        .ends(0, "");
}
