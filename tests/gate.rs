//! `ptxgen check` as a CI gate.

mod support;

use std::os::unix::fs::symlink;

use support::{KERNEL, Ran, Scratch, ptxgen, run};

const BAD: &str = "define void @bad(ptr addrspace(4) %p) {\n  store i32 1, ptr addrspace(4) %p\n  ret void\n}\n";
const NEW_GPU: &str =
    "define i32 @sum(i32 %x) {\n  %y = call i32 @llvm.nvvm.redux.sync.add(i32 %x, i32 -1)\n  ret i32 %y\n}\n";
const ODD: &str = "a <b>&\"c\",%0A::\u{1}\n[é].ll";

fn check(scratch: &Scratch, arguments: &str) -> Ran {
    run(ptxgen().current_dir(scratch.path()).arg("check").args(arguments.split(' ')))
}

fn suite() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("good.ll", KERNEL);
    scratch.write("new/gpu.ll", NEW_GPU);
    scratch.write(ODD, BAD.replace("@bad", "@\"]]>&{0}\\0A::error::\""));
    scratch
}

fn tile(floats: u32) -> String {
    format!(
        "@tile = internal addrspace(3) global [{floats} x float] undef\n@table = addrspace(4) global [4 x i32] zeroinitializer\n\
         define void @fill(i32 %i) noinline {{\n  %at = getelementptr float, ptr addrspace(3) @tile, i32 %i\n  \
         %v = load i32, ptr addrspace(4) @table\n  store volatile i32 %v, ptr addrspace(3) %at\n  ret void\n}}\n\
         define ptx_kernel void @tiled(i32 %i) {{\n  call void @fill(i32 %i)\n  ret void\n}}\n"
    )
}

#[test]
fn a_finding_that_gpus_share_is_said_once_and_the_order_is_stable() {
    let scratch = suite();
    let ran = check(&scratch, ". --arch sm_60,sm_80 -j4").ends(1, "note: for sm_60 and sm_80");
    assert_eq!(ran.err.matches("error[address-space]").count(), 1, "{}", ran.err);
    assert_eq!(ran.out, "checked 3 files: 1 passed, 2 failed; 2 errors, 1 warning\n");
    assert_eq!(ran.err, check(&scratch, ". --arch sm_60,sm_80 -j1").err);
    check(&Scratch::new(), ".").ends(2, "found no");
}

#[test]
fn every_format_is_well_formed_and_keeps_odd_names_as_text() {
    let scratch = suite();
    symlink("loop.ll", scratch.path().join("loop.ll")).unwrap();
    let report = |format: &str| {
        check(&scratch, &format!(". --arch sm_60,sm_80 --format {format}")).ends(2, "1 could not be checked").out
    };

    let json = support::valid_json(&report("json"), "check-1");
    assert_eq!(json["files"][0]["findings"][0]["location"]["file"], format!("./{ODD}"));
    assert_eq!(json["files"][3]["runs"][1]["verdict"], "passed");

    let sarif = support::valid_by(&report("sarif"), &support::tools().join("sarif-2.1.0.json"));
    let first = &sarif["runs"][0]["results"][0];
    let rules = &sarif["runs"][0]["tool"]["driver"]["rules"];
    assert_eq!(
        first["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "a%20%3Cb%3E%26%22c%22%2C%250A%3A%3A%01%0A%5B%C3%A9%5D.ll"
    );
    assert_eq!(rules[first["ruleIndex"].as_u64().unwrap() as usize]["id"], "address-space");
    assert_eq!(sarif["runs"][0]["invocations"][0]["executionSuccessful"], false);

    let junit = report("junit");
    let document = roxmltree::Document::parse(&junit).unwrap();
    let counts = ["testcase", "failure", "error"]
        .map(|name| document.descendants().filter(|node| node.has_tag_name(name)).count());
    assert_eq!(counts, [8, 3, 2]);

    let github = report("github");
    assert_eq!(github.lines().count(), 4, "{github}");
    assert!(github.starts_with("::error file=a <b>&\"c\"%2C%250A%3A%3A\\u{1}%0A[é].ll,line=2,col=3,"), "{github}");
}

/// It keeps the backend busy for minutes.
const SLOW: &str = "define void @f(ptr %p) {\n %x = load i65536, ptr %p\n %y = mul i65536 %x, %x\n store i65536 %y, ptr %p\n ret void\n}";

#[test]
fn a_file_that_runs_into_a_limit_costs_only_itself() {
    let scratch = Scratch::new();
    scratch.write("a.ll", SLOW);
    scratch.write("b.ll", KERNEL);
    assert!(check(&scratch, ". --time-limit 2").ends(3, "time-limit").out.contains("1 passed, 1 failed"));
    // Without a limit of the user's, the job starts within a runner. Only the alarm gets it to a worker, which has one.
    assert!(check(&scratch, ".").ends(3, "time limit of 20 s").out.contains("1 passed, 1 failed"));
}

#[test]
fn flags_win_over_paths_and_those_over_the_rest_of_the_configuration() {
    let scratch = suite();
    scratch.write("calls.ll", "declare void @rt_log()\ndefine void @f() {\n  call void @rt_log()\n  ret void\n}\n");
    let config = "\u{feff}arch = ['sm_60']\r\nexclude = ['a *']\nexternals = ['rt_*']\n[[paths]]\nmatch = 'new'\narch = 'sm_80'\n";
    scratch.write("ptxgen.toml", config);
    assert!(check(&scratch, ".").succeeds().starts_with("checked 3 files"));
    run(ptxgen().current_dir(scratch.path().join("new")).args(["check", "..", "--ptxas"]).arg(support::ptxas("12.9")))
        .succeeds();
    check(&scratch, ". --arch sm_70").ends(1, "needs-newer-gpu");
    check(&scratch, "calls.ll --no-config").ends(1, "rt_log");
    for (text, help) in [
        ("exclued = []", "line 1: `exclued` is unknown"),
        ("[budgets]\nregistres = 1", "did you mean `registers`?"),
        ("[rules]\nrecursoin = 'deny'", "did you mean `recursion`?"),
        ("version = 2\nnew = 1", "it is of version 2"),
    ] {
        scratch.write("ptxgen.toml", text);
        check(&scratch, ".").ends(2, help);
    }
}

#[test]
fn levels_hide_lower_and_raise() {
    let scratch = Scratch::new();
    scratch.write("bad.ll", tile(20_000));
    scratch.write("empty.ll", "");
    assert_eq!(check(&scratch, "bad.ll --allow shared-limit").ends(0, "").err, "");
    check(&scratch, "bad.ll --warn shared-limit --deny warnings").ends(0, "warning[shared-limit]");
    check(&scratch, "empty.ll --deny warnings").ends(1, "error[empty-module]");
    scratch.write("ptxgen.toml", "[rules]\nempty-module = 'deny'");
    check(&scratch, "empty.ll").ends(1, "error[empty-module]");
    check(&scratch, "empty.ll --allow empty-module").succeeds();
}

#[test]
fn recursion_is_found_whatever_the_order_of_the_functions() {
    let scratch = Scratch::new();
    let header = ".version 7.0\n.target sm_60\n.address_size 64\n";
    for (functions, recurses) in [
        (".func a() { call a; }", true),
        (".func a(); .func b() { call a; } .func a() { call b; }", true),
        (".func b() { call b; } .func a() { call b; }", true),
        (".func b() { ret; } .func a() { call b; }", false),
        (".func b(); .func a() { call b; } .func b() { ret; }", false),
        (".func a() { ret; } .func unused() { call unused; }", false),
    ] {
        scratch.write("k.ptx", format!("{header}{functions}\n.entry k() {{ call a; }}\n"));
        let ran = check(&scratch, "k.ptx --deny recursion");
        ran.ends(recurses.into(), if recurses { "error[recursion]" } else { "" });
    }
}

#[test]
fn budgets_hold_each_kernel_and_one_that_cannot_be_checked_fails() {
    let scratch = Scratch::new();
    let ptxas = support::ptxas("12.9");
    scratch.write("k.ll", tile(256) + KERNEL);
    let with_ptxas = |arguments: &str| {
        run(ptxgen().current_dir(scratch.path()).arg("check").args(arguments.split(' ')).arg("--ptxas").arg(&ptxas))
    };
    check(&scratch, "k.ll --budget shared=1024,constant=16,parameters=8").succeeds();
    let ran = check(&scratch, "k.ll --budget shared=1023").ends(1, "kernel `tiled` takes 1024 bytes of shared memory");
    assert!(ran.err.contains("k.ll:9:") && !ran.err.contains("`k`"), "{}", ran.err);
    check(&scratch, "k.ll --budget registers=32").ends(2, "needs ptxas");
    with_ptxas("k.ll --budget registers=1").ends(1, "registers, and the budget is 1");
    let table = with_ptxas("k.ll --budget registers=32,stack=0,spills=0 --resources").succeeds();
    assert!(
        regex::Regex::new(r"(?m)^ +4 +1024 +16 +\d+ +0 +0  sm_60 +tiled in k.ll$").unwrap().is_match(&table),
        "{table}"
    );
    scratch.write("k.ll", tile(1).replace("  ret void\n}\ndefine", "  call void @fill(i32 %v)\n  ret void\n}\ndefine"));
    check(&scratch, "k.ll").ends(0, "kernel `tiled` leads to `fill`, which calls itself");
    with_ptxas("k.ll --budget stack=4096").ends(1, "error[unchecked-budget]");
}

#[test]
fn against_a_baseline_only_a_changed_struct_fails() {
    let scratch = suite();
    let kernel = |fields: &str| {
        format!(
            "%Config = type {{ {fields} }}\ndefine ptx_kernel void @apply(ptr byval(%Config) %c) {{\n  ret void\n}}\n"
        )
    };
    scratch.write("struct.ll", kernel("i32, float"));
    scratch.write("tile.ll", tile(16));
    scratch.write("old.ll", BAD);
    check(&scratch, ". --baseline base.json").ends(2, "--update-baseline");
    check(&scratch, ". --baseline base.json --update-baseline").succeeds();

    // Lines move, a kernel gets smaller, and the files are named from elsewhere.
    scratch.write("old.ll", format!("\n; moved\n{KERNEL}{BAD}"));
    scratch.write("tile.ll", tile(8));
    let ran = run(ptxgen().current_dir(scratch.path().join("new")).args(["check", "..", "--baseline", "../base.json"]))
        .ends(0, "");
    assert_eq!((&ran.err[..], ran.out.contains("4 more in the baseline")), ("", true), "{}", ran.out);

    scratch.write("struct.ll", kernel("float, i32"));
    let ran = check(&scratch, ". --baseline base.json").ends(1, "error[abi-change]: the parameters of kernel `apply`");
    assert!(
        ran.out.contains("1 failed; 1 error, 0 warnings") && ran.err.contains("was #1: i32 at offset 0"),
        "{}{}",
        ran.out,
        ran.err
    );

    check(&scratch, "struct.ll --baseline base.json --update-baseline").succeeds();
    check(&scratch, ". --baseline base.json").succeeds();
    scratch.write("tile.ll", tile(17));
    scratch.write("old.ll", BAD.replace("  ret", "  store i8 1, ptr addrspace(4) %p\n  ret"));
    assert!(check(&scratch, ". --baseline base.json").ends(1, "took 64 in the baseline").out.contains("2 errors"));
}

/// What users store must open in every later release, so these files never change.
#[test]
fn version_1_of_the_stored_formats_opens() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/1");
    let out = run(ptxgen().current_dir(folder).args(["check", "."])).succeeds();
    assert_eq!(out, "checked 2 files: 2 passed, 0 failed; 0 errors, 0 warnings, 2 more in the baseline\n");
}

#[test]
fn shards_part_the_files_and_a_new_file_moves_none() {
    let scratch = Scratch::new();
    (0..12).for_each(|number| drop(scratch.write(&format!("{number}.ptx"), "")));
    let shard = |number| {
        let json = support::valid_json(&check(&scratch, &format!(". --shard {number}/3 --format json")).out, "check-1");
        json["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| file["path"].to_string())
            .filter(|path| !path.contains("new"))
            .collect::<Vec<_>>()
    };
    let shards = [1, 2, 3].map(shard);
    assert_eq!(shards.concat().iter().collect::<std::collections::BTreeSet<_>>().len(), 12);
    assert!(shards.concat().len() == 12 && shards.iter().all(|files| !files.is_empty()));
    scratch.write("0-new.ptx", "");
    assert_eq!([1, 2, 3].map(shard), shards);
    check(&scratch, ". --shard 4/3").ends(2, "K from 1 to N");
}

#[test]
fn a_kernel_is_missing_only_if_no_file_has_it() {
    let scratch = Scratch::new();
    scratch.write("host.ll", include_str!("cli/abi/inputs/driver.ll"));
    scratch.write("other.ll", KERNEL.replace("@k", "@other"));
    check(&scratch, ". --host host.ll").ends(1, "error[missing-kernel]");
    scratch.write("k.ll", "define ptx_kernel void @k(ptr %out, { float, float } %pair) {\n  ret void\n}\n");
    check(&scratch, ". --host host.ll").succeeds();
}

#[test]
fn the_depfile_names_the_inputs_and_libdevice() {
    let scratch = Scratch::new();
    scratch
        .write("a $b#.ll", "define float @f(float %x) {\n  %y = call float @llvm.sin(float %x)\n  ret float %y\n}\n");
    run(ptxgen().current_dir(scratch.path()).args(["a $b#.ll", "-o", "out.ptx", "--depfile", "out.d"])).succeeds();
    let text = std::fs::read_to_string(scratch.path().join("out.d")).unwrap();
    assert!(text.starts_with("out.ptx: a\\ $$b\\#.ll /") && text.ends_with("libdevice.10.bc\n"), "{text}");

    let compile = |name: &str, output: &str| {
        scratch.write(name, KERNEL);
        run(ptxgen().current_dir(scratch.path()).args([name, "-o", output, "--depfile", "out.d"]))
    };
    compile("a=b.ll", "out.ptx").succeeds();
    let text = std::fs::read_to_string(scratch.path().join("out.d")).unwrap();
    assert!(text.ends_with("/ptxgen a=b.ll\n"), "{text}");
    for (name, output) in [("a;b.ll", "o"), ("a|b.ll", "o"), ("a*.ll", "o"), ("a.ll", "o=p"), ("a.ll", "%.ptx")] {
        compile(name, output).ends(2, "a depfile cannot name");
    }
    compile("a.ll", "./out.d").ends(2, "two outputs");
}

#[test]
fn each_subcommand_has_examples_a_man_page_and_completions() {
    let scratch = Scratch::new();
    run(ptxgen().arg("man").arg(scratch.path())).succeeds();
    let script = run(ptxgen().args(["completions", "bash"])).succeeds();
    for name in ["check", "abi", "upgrade", "repro", "bisect", "reduce", "explain", "doctor", "completions", "man"] {
        assert!(run(ptxgen().args([name, "--help"])).succeeds().contains(&format!("Examples:\n  ptxgen {name}")));
        assert!(scratch.names().contains(&format!("ptxgen-{name}.1")) && script.contains(name));
    }
}

#[test]
fn no_file_changes_the_verdict_on_a_later_one() {
    let scratch = Scratch::new();
    let short = "define void @f(ptr addrspace(3) %p) {\n  call void asm sideeffect \"st.shared.u8 [$0], 0;\", \"r\"(ptr addrspace(3) %p)\n  ret void\n}\n";
    scratch.write("1.ll", format!("target datalayout = \"e-p3:32:32\"\n{short}"));
    scratch.write("2.ll", "define ptx_kernel void @k(ptr addrspace(3) %p) {\n  ret void\n}\n");
    scratch.write("3.ll", NEW_GPU);
    scratch.write("4.ll", KERNEL);
    let report = |path: &str| {
        support::valid_json(&check(&scratch, &format!("{path} -j1 --resources --format json")).out, "check-1")
    };
    let alone: Vec<_> = (1..=4).map(|number| report(&format!("./{number}.ll"))["files"][0].clone()).collect();
    assert_eq!(report(".")["files"], serde_json::json!(alone));
}

#[test]
fn shards_that_update_one_baseline_at_once_lose_nothing() {
    let scratch = Scratch::new();
    (0..12).for_each(|number| drop(scratch.write(&format!("{number}.ll"), BAD)));
    std::thread::scope(|scope| {
        for number in 1..=4 {
            let scratch = &scratch;
            scope.spawn(move || {
                check(scratch, &format!(". --shard {number}/4 --baseline b.json --update-baseline")).succeeds()
            });
        }
    });
    assert!(check(&scratch, ". --baseline b.json").succeeds().contains("12 more in the baseline"));
}

#[test]
fn no_flood_of_findings_hides_another() {
    let scratch = Scratch::new();
    let jumps = |count, last| {
        let jumps: String = (0..count).map(|number| format!("bra nowhere{number};\n")).collect();
        scratch
            .write("a.ptx", format!(".version 7.0\n.target sm_60\n.address_size 64\n.entry k() {{\n{jumps}{last}}}"));
    };
    let stores = |count| {
        let stores = "store i32 1, ptr addrspace(4) %p\n".repeat(count);
        scratch.write("b.ll", format!("define void @f(ptr addrspace(4) %p) {{\n{stores}ret void\n}}"));
    };
    jumps(1100, "bogus;");
    check(&scratch, "a.ptx --allow undeclared-name").ends(1, "a.ptx:1105");
    jumps(1100, "");
    stores(2100);
    check(&scratch, "b.ll").ends(1, "there are more than 1000 of these");
    check(&scratch, ". --baseline b.json --update-baseline").succeeds();
    check(&scratch, ". --baseline b.json").succeeds();
    jumps(1101, "");
    stores(2101);
    assert!(check(&scratch, ". --baseline b.json").ends(1, "`nowhere1100`").out.contains("2 failed; 2 errors"));
}

#[test]
fn no_name_can_drive_a_terminal_or_forge_a_line_of_a_log() {
    let scratch = Scratch::new();
    let name = "a\n ::error::\u{9b}\u{1b}[2J##[error]";
    scratch.write(&format!("{name}1.ll"), KERNEL);
    scratch.write(&format!("{name}2.ll"), "");
    let symbol = "@\"\\0A::error::\u{9b}\\1B[2J##[error]\"";
    scratch.write(
        &format!("{name}3.ll"),
        format!("declare void {symbol}()\ndefine void @f() {{\ncall void {symbol}()\nret void\n}}"),
    );
    symlink("nothing", scratch.path().join(format!("{name}4.ll"))).unwrap();
    for format in ["human", "github"] {
        let ran = check(&scratch, &format!(". --resources --format {format}")).ends(2, "cannot read");
        let all = ran.out + &ran.err;
        assert!(!all.contains(['\u{1b}', '\u{9b}']) && !all.contains("##["), "{all}");
        assert!(!all.lines().any(|line| line.trim_start().starts_with("::error::")), "{all}");
    }
}

#[test]
fn resources_are_counted_through_chains_and_cycles_of_calls() {
    let scratch = Scratch::new();
    let text = ".version 7.0\n.target sm_60\n.address_size 64\n.shared .b8 x[8];\n.shared .b8 y[16];\n.func ping();
        .func has_x() { st.shared.u8 [x], 0; }\n.func has_y() { st.shared.u8 [y], 0; }\n.func via() { call has_x; }
        .func pong() { call ping; call via; }\n.func ping() { call pong; call has_y; }\n.func idle() { call idle; }
        .entry a() { call via; }\n.entry b() { call via; call idle; }\n.entry c() { call pong; }\n.entry d() { call ping; }
        .entry e() { call idle; }\n.entry f() { call via; st.shared.u8 [y], 0; }";
    scratch.write("a.ptx", text);
    let json = support::valid_json(&check(&scratch, "a.ptx --resources --format json").succeeds(), "check-1");
    let kernels = json["files"][0]["runs"][0]["kernels"].as_array().unwrap();
    assert_eq!(
        kernels.iter().map(|each| each["resources"]["shared"].as_u64().unwrap()).collect::<Vec<_>>(),
        [8, 8, 24, 24, 0, 24]
    );
}
