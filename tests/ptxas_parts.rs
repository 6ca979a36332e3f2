//! ptxas gives the same verdict and the same figures for the parts of a module as for the whole.

#![cfg(test)]

mod support;

use support::{Ran, Scratch, ptxgen, run};

const HEADER: &str = ".version 7.8\n.target sm_60\n.address_size 64\n";

/// It calls `helper`, keeps more values live the higher its number, and has a stack frame if that is odd.
fn kernel(number: usize, extra: &str) -> String {
    let count = 4 + 12 * number;
    let loads: String = (0..count).map(|at| format!("ld.volatile.global.u32 %r{at}, [%p+{}];\n", 4 * at)).collect();
    let stores: String = (0..count).rev().map(|at| format!("st.volatile.global.u32 [%p], %r{at};\n")).collect();
    let frame = ".local .u32 frame[40];\nmov.u64 %q, frame;\ncvta.local.u64 %q, %q;\nst.global.u64 [%p], %q;\n";
    format!(
        ".visible .entry k{number}(.param .u64 p) .maxnreg 40 {{\n.reg .u32 %r<{count}>;\n.reg .u64 %p, %q;\n\
         ld.param.u64 %p, [p];\n{}{loads}call helper;\n{stores}{extra}\nret;\n}}\n",
        if number % 2 == 1 { frame } else { "" }
    )
}

/// `top` goes before the kernels, and `extra` into the last.
fn module(top: &str, extra: &str) -> String {
    let helper = ".global .u32 counter;\n.global .u64 where = generic(counter);\n\
                  .func helper() {\n.reg .u64 %a;\nld.global.u64 %a, [where];\nred.add.u32 [%a], 1;\nret;\n}\n";
    let kernels: String = (0..5).map(|number| kernel(number, if number == 4 { extra } else { "" })).collect();
    format!("{HEADER}{helper}{top}\n{kernels}")
}

fn check(scratch: &Scratch, release: &str, flags: &str) -> Ran {
    let mut command = ptxgen();
    command.current_dir(scratch.path()).args(["check", "k.ptx", "--ptxas"]).arg(support::ptxas(release));
    run(command.args(flags.split_whitespace()))
}

/// The report has the status, each finding, and the figures of each kernel. Returns it.
#[track_caller]
fn is_the_same_by_parts(text: &str, release: &str, flags: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("k.ptx", text);
    let whole = check(&scratch, release, &format!("--format json --resources {flags}"));
    let by_parts = check(&scratch, release, &format!("--format json --resources --piece-size 1 {flags}"));
    assert_eq!((whole.status, &whole.out), (by_parts.status, &by_parts.out), "{}", by_parts.err);
    whole.out
}

/// How many parts ptxas has answered, if any.
fn parts(text: &str, flags: &str) -> Option<usize> {
    let scratch = Scratch::new();
    scratch.write("k.ptx", text);
    answers(&check(&scratch, "12.9", &format!("--piece-size 1 --cache cache --time {flags}")).err).map(|[_, all]| all)
}

/// Those from the cache, and all.
fn answers(said: &str) -> Option<[usize; 2]> {
    let words: Vec<_> = said.split_once("the answers of ptxas to ")?.1.split(' ').collect();
    Some([words[0], words[2]].map(|number| number.parse().unwrap()))
}

#[test]
fn the_figures_are_those_of_the_whole() {
    let text = module("", "");
    assert_eq!(parts(&text, ""), Some(6));
    for release in ["11.8", "12.9", "13.5"] {
        let report = is_the_same_by_parts(&text, release, "--arch sm_80");
        assert!(report.contains("\"registers\"") && report.contains("\"spills\""), "{report}");
    }
    assert!(is_the_same_by_parts(&text, "13.5", "").contains("dropped-gpu"));
}

#[test]
fn the_findings_are_those_of_the_whole() {
    let refused = "ld.param.u32 %r0, [p+4096];\nst.global.u32 [%p], %r0;\nbar.sync 99;";
    let tables = ".const .b8 one[40000];\n.const .b8 other[40000];";
    let cases = [
        ("", refused, ""),
        (".visible .func unused() {\nbar.sync 99;\nret;\n}", "", ""),
        (".func never_defined();", "", "--allow undefined-symbol"),
        (tables, "ld.const.u32 %r0, [one];", "--allow constant-limit"),
        (".const .b8 one[40000];", ".const .b8 other[40000];\nld.const.u32 %r0, [other];", "--allow constant-limit"),
        (".visible .entry k2() {\nret;\n}", "", "--allow duplicate-name"),
        ("// caf\u{e9}", "", "--cuda 13.5"),
        (".visible .entry few() .maxnreg 2 {\nret;\n}", "", ""),
    ];
    for (top, extra, flags) in cases {
        let report = is_the_same_by_parts(&module(top, extra), "12.9", flags);
        assert!(report.contains("reported by ptxas") || report.contains("\"error\""), "{top}{extra}: {report}");
    }
}

#[test]
fn kernels_that_depend_on_each_other_stay_together() {
    let pointer = ".func target() {\nret;\n}\n.global .u64 pointer = target;";
    assert_eq!(parts(&module(pointer, ""), ""), None);
    assert_eq!(parts(&module("", "mov.u64 %q, helper;"), ""), None);
    assert_eq!(parts(&module("", ".const .u32 own;"), ""), None);
    // Relocatable code has one copy of the function that they share.
    assert_eq!(parts(&module("", ""), "-c"), None);
    let apart = module("", "").replace("call helper;", "");
    assert_eq!(parts(&apart, "-c"), Some(6));
    is_the_same_by_parts(&apart, "12.9", "-c");
}

#[test]
fn an_edit_is_assembled_alone_and_a_cubin_comes_from_the_whole() {
    let scratch = Scratch::new();
    let compile = |constant: u32, flags: &str| {
        let kernels = (0..4).map(|number| {
            let value = if number == 2 { constant } else { number };
            format!("define ptx_kernel void @k{number}(ptr %p) {{\nstore i32 {value}, ptr %p\nret void\n}}\n")
        });
        scratch.write("k.ll", kernels.collect::<String>());
        let mut command = ptxgen();
        command.current_dir(scratch.path()).args("k.ll --piece-size 1 --cache cache --time -o out".split(' '));
        answers(&run(command.args(flags.split_whitespace()).arg("--ptxas").arg(support::ptxas("12.9"))).ends(0, "").err)
    };
    assert_eq!(compile(7, ""), Some([0, 5]));
    assert_eq!(compile(7, ""), Some([5, 5]));
    assert_eq!(compile(8, ""), Some([4, 5]));
    assert_eq!(compile(8, "--fmad off"), Some([0, 5]));
    assert_eq!(compile(8, "--emit cubin"), None);
    let cubin = std::fs::read(scratch.path().join("out")).unwrap();
    assert!((0..4).all(|number| memchr::memmem::find(&cubin, format!(".text.k{number}").as_bytes()).is_some()));
}
