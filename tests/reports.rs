//! What a pull request gets to see: findings at the user's source, true budgets, and the summary.

mod support;

use serde_json::json;
use support::{KERNEL, Ran, Scratch, ptxas, ptxgen, run, valid_json};

/// A kernel at line 1 of `file`. At 2:10 it has inlined line 7 of a header, which calls `callee`.
fn module(file: &str, more: &str) -> String {
    format!(
        r#"declare void @helper()
@tile = addrspace(3) global [64 x i32] undef, !dbg !8
define ptx_kernel void @k() !dbg !3 {{
  store volatile i32 1, ptr addrspace(3) @tile
  {more}, !dbg !DILocation(line: 7, column: 3, scope: !6, inlinedAt: !DILocation(line: 2, column: 10, scope: !3))
  ret void
}}
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: DebugDirectivesOnly)
!1 = !DIFile(filename: "{file}", directory: ".")
!2 = !{{i32 2, !"Debug Info Version", i32 3}}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{{}})
!5 = !DIFile(filename: "/usr/include/library.h", directory: "")
!6 = distinct !DISubprogram(name: "inner", file: !5, line: 6, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!7 = distinct !DIGlobalVariable(name: "tile", file: !1, line: 4, type: !DIBasicType(name: "int"), isDefinition: true)
!8 = !DIGlobalVariableExpression(var: !7, expr: !DIExpression())
"#
    )
}

const CALL: &str = "call void @helper()";
const SOURCE: &str = "\u{feff}void k() {\r\n  /*é*/ inner();\r\n}\r\nint tile[64];\r\n";

fn command(scratch: &Scratch, line: &str) -> Ran {
    run(ptxgen().current_dir(scratch.path()).args(line.split_whitespace()))
}

#[test]
fn a_finding_stands_at_the_users_line_in_every_format() {
    let scratch = Scratch::new();
    scratch.write("src/k.cu", SOURCE);
    scratch.write("k.ll", module(".//src/k.cu", CALL));
    let said = command(&scratch, "k.ll").ends(1, " --> src/k.cu:2:9\n").err;
    for part in ["/*é*/ inner();\n", " ^^^^^\n", "::: k.ll:5:3", "in code from /usr/include/library.h:7:3"] {
        assert!(said.contains(part), "{part}: {said}");
    }
    let format = |name: &str| command(&scratch, &format!("check k.ll --format {name}")).ends(1, "").out;
    assert!(format("github").starts_with("::error file=src/k.cu,line=2,col=9,"));
    assert!(format("junit").contains(r#"file="src/k.cu" line="2""#));
    assert!(format("markdown").contains("| `src/k.cu:2:9` |"));
    let finding = &valid_json(&format("json"), "check-1")["files"][0]["findings"][0];
    assert_eq!(
        (&finding["location"]["file"], &finding["source"]["location"]["file"]),
        (&json!("k.ll"), &json!("src/k.cu"))
    );

    let log = support::valid_by(&format("sarif"), &support::tools().join("sarif-2.1.0.json"));
    let result = &log["runs"][0]["results"][0];
    let uri = "/physicalLocation/artifactLocation/uri";
    assert_eq!(result["locations"][0].pointer(uri), Some(&json!("src/k.cu")));
    assert!(
        result["relatedLocations"].as_array().unwrap().iter().any(|each| each.pointer(uri) == Some(&json!("k.ll")))
    );
    assert!(log["$schema"].is_string() && result["partialFingerprints"]["primaryLocationLineHash"].is_string());
    for rule in log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap() {
        for key in ["shortDescription", "fullDescription"] {
            assert!((1..=1024).contains(&rule[key]["text"].as_str().unwrap().chars().count()), "{rule}");
        }
    }
}

#[test]
fn findings_on_a_whole_kernel_or_variable_and_of_a_run_stand_there_too() {
    let scratch = Scratch::new();
    scratch.write("k.cu", SOURCE);
    scratch.write("k.ll", module("k.cu", "call void @llvm.trap()"));
    command(&scratch, "check k.ll --budget shared=8").ends(1, "--> k.cu:1:1");
    command(&scratch, "run k.ll").ends(1, "--> k.cu:2:9");
    scratch.write("large.ll", module("k.cu", "fence seq_cst").replace("[64 x", "[64000 x"));
    command(&scratch, "large.ll").ends(1, "[shared-limit]").ends(1, "--> k.cu:");
    scratch.write("own.ll", module("k.cu", "fence seq_cst").replace("undef", "[i32 1]").replace("[64 x", "[1 x"));
    run(support::llvm_tool("llvm-as").current_dir(scratch.path()).arg("own.ll")).succeeds();
    command(&scratch, "own.bc").ends(1, "--> k.cu:4:1");
}

#[test]
fn no_file_is_shown_that_is_outside_the_working_folder_or_hidden() {
    let scratch = Scratch::new();
    let outside = scratch.write("secret.txt", "one\nthe password\n");
    scratch.write("work/.git/config", "one\nthe password\n");
    std::os::unix::fs::symlink(&outside, scratch.path().join("work/link.cu")).unwrap();
    std::os::unix::fs::symlink(scratch.path(), scratch.path().join("work/up")).unwrap();
    for file in
        ["../secret.txt", outside.to_str().unwrap(), "link.cu", "up/secret.txt", "up/../secret.txt", ".git/config"]
    {
        scratch.write(
            "work/k.ll",
            module(file, CALL).replace("/usr/include/library.h", file).replace("line: 7", "line: 2"),
        );
        let said = run(ptxgen().current_dir(scratch.path().join("work")).arg("k.ll")).ends(1, "k.ll:5:3").err;
        assert!(!said.contains("password"), "{file}: {said}");
    }
}

#[test]
fn a_line_is_shown_only_if_it_is_plainly_source_code() {
    let scratch = Scratch::new();
    let is_shown = |file: &str, folder: &std::path::Path| {
        let input = scratch.write("k.ll", module(file, CALL));
        run(ptxgen().current_dir(folder).arg(input)).ends(1, "k.ll:5:3").err.contains("marked")
    };
    for (file, text, wanted) in [
        ("k.cu", "void k() {\n  marked();\n}", true),
        ("k.rs", "fn k(x: u32) -> u32 {\n  marked(x)\n}", true),
        ("k.F90", "subroutine k(x)\n  call marked(x)\nend", true),
        ("k.py", "def kernel(x):\n    marked(x)", true),
        ("method.py", "class Kernels:\n    @marked.jit\n    def k(x): pass", true),
        ("credentials.json", "(){\n\"key\": \"marked\"}", false),
        ("id_rsa", "(){\nmarked", false),
        ("keys.h", "#pragma once\n#define KEY \"marked\"", false),
        ("settings.py", "DEVICE = 'cuda'\nKEY = 'marked'\ndef f(): pass", false),
        ("nested.py", "cuda = {\n    'key': 'marked'}", false),
        ("deploy.py", "def log_in():\n    post('marked')", false),
    ] {
        scratch.write(file, text);
        assert_eq!(is_shown(file, scratch.path()), wanted, "{file}");
    }
    std::os::unix::fs::symlink("credentials.json", scratch.path().join("link.cu")).unwrap();
    assert!(!is_shown("link.cu", scratch.path()));
    // The root is the working folder of a container, and holds everything.
    let visible = tempfile::Builder::new().prefix("visible").tempdir().unwrap();
    std::fs::copy(scratch.path().join("k.cu"), visible.path().join("k.cu")).unwrap();
    assert!(!is_shown(&visible.path().join("k.cu").to_str().unwrap()[1..], "/".as_ref()));
}

#[test]
fn a_link_or_a_configuration_cannot_have_another_file_quoted() {
    let scratch = Scratch::new();
    scratch.write("credentials.json", "{\"key\": \"marked\"}");
    scratch.write("store/0123", support::KERNEL);
    scratch.write("good/k.ll", support::KERNEL);
    std::os::unix::fs::symlink("../store/0123", scratch.path().join("good/linked.ll")).unwrap();
    command(&scratch, "check good").succeeds();
    std::os::unix::fs::symlink("credentials.json", scratch.path().join("bad.ptx")).unwrap();
    scratch.write("host.toml", "host = \"credentials.json\"");
    for line in ["check .", "bad.ptx", "check good --config host.toml"] {
        assert!(!command(&scratch, line).ends(2, "neither LLVM IR nor PTX").err.contains("marked"), "{line}");
    }
}

#[test]
fn a_finding_in_compiled_ptx_stands_at_the_users_line_too() {
    let scratch = Scratch::new();
    scratch.write("k.cu", SOURCE);
    scratch.write("k.ll", module("k.cu", "call void @llvm.trap()"));
    for (version, has_directive) in [("7.0", false), ("7.2", true)] {
        let ptx = command(&scratch, &format!("k.ll --ptx-version {version}")).succeeds();
        assert_eq!(support::code_lines(&ptx).iter().any(|line| line.contains("inlined_at")), has_directive);
        ["11.8", "12.9", "13.5"].into_iter().for_each(|release| _ = support::assemble(&ptx, release, false).succeeds());
        scratch.write("k.ptx", ptx);
        command(&scratch, "run k.ptx").ends(1, "--> k.cu:2:9").ends(1, "in code from /usr/include/library.h:7:3");
    }
}

#[test]
fn sarif_has_relative_paths_and_at_most_the_results_that_github_takes() {
    let scratch = Scratch::new();
    let faults =
        format!(".version 7.0\n.target sm_70\n.address_size 64\n.entry k() {{\n{}}}\n", "bogus;\n".repeat(1000));
    (0..26).for_each(|number| _ = scratch.write(&format!("all/{number}.ptx"), &faults));
    let log: serde_json::Value = serde_json::from_str(&command(&scratch, "check .//all --format sarif").out).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let invocation = &log["runs"][0]["invocations"][0];
    assert_eq!(results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "all/0.ptx");
    assert!(results.len() == 25_000 && invocation.to_string().contains("the log is full"), "{invocation}");
}

fn with_ptxas(scratch: &Scratch, line: &str) -> Ran {
    run(ptxgen().current_dir(scratch.path()).args(line.split_whitespace()).arg("--ptxas").arg(ptxas("12.9")))
}

/// A function with an array of this many words, that holds this many values at once and then does `last`.
fn function(name: &str, words: u32, values: u32, last: &str) -> String {
    let loads: String = (0..values).map(|n| format!("%v{n} = load volatile i32, ptr %p\n")).collect();
    let stores: String = (0..values).map(|n| format!("store volatile i32 %v{n}, ptr %p\n")).collect();
    format!(
        "define void @{name}(ptr %p, i32 %i) noinline {{\n%a = alloca [{words} x i32]
         %q = getelementptr i32, ptr %a, i32 %i\nstore volatile i32 1, ptr %q\n{loads}{stores}{last}\nret void\n}}\n"
    )
}

#[test]
fn under_c_a_kernel_is_charged_for_what_it_calls_and_for_nothing_else() {
    let scratch = Scratch::new();
    let call = |name: &str| format!("call void @{name}(ptr %p, i32 %i)");
    let kernel =
        |name: &str, body: &str| format!("define ptx_kernel void @{name}(ptr %p, i32 %i) {{\n{body}\nret void\n}}\n");
    let functions =
        [function("leaf", 200, 0, ""), function("middle", 100, 0, &call("leaf")), function("greedy", 1, 300, "")];
    let kernels =
        [kernel("deep", &(call("middle") + "\n" + &call("leaf"))), kernel("wide", &call("greedy")), kernel("idle", "")];
    scratch.write("k.ll", functions.concat() + &kernels.concat());
    let report = valid_json(&with_ptxas(&scratch, "check k.ll -c --resources --format json").succeeds(), "check-1");
    let figure = |kernel: usize, name: &str| {
        report["files"][0]["runs"][0]["kernels"][kernel]["resources"][name].as_u64().unwrap()
    };
    assert!(
        (1200..1300).contains(&figure(0, "stack")) && figure(0, "spills") < 32 && figure(0, "registers") < 40,
        "{report}"
    );
    assert!(figure(1, "spills") > 100 && figure(1, "registers") > 200, "{report}");
    assert_eq!([figure(2, "stack"), figure(2, "spills")], [0, 0]);
    with_ptxas(&scratch, "check k.ll -c --budget stack=1100").ends(1, "kernel `deep` takes 12");

    scratch.write(
        "bad.ll",
        format!(
            "@x = addrspace(3) global [99999 x i8] undef\n{}",
            kernel("k", "store volatile i8 1, ptr addrspace(3) @x")
        ),
    );
    let said = with_ptxas(&scratch, "check bad.ll --budget registers=9,stack=9").ends(1, "shared-limit").err;
    assert!(!said.contains("unchecked-budget"), "{said}");
}

#[test]
fn the_summary_has_the_change_against_the_baseline_and_keeps_names_as_text() {
    let scratch = Scratch::new();
    let tiled = |words: u32| {
        let store = "store volatile i32 1, ptr addrspace(3) @tile\n  ret void";
        format!("@tile = addrspace(3) global [{words} x i32] undef\n{}", KERNEL.replace("ret void", store))
    };
    scratch.write("ir/a|`b`<i>.ll", tiled(8));
    with_ptxas(&scratch, "check ir --baseline base.json --update-baseline").succeeds();
    scratch.write("ir/a|`b`<i>.ll", tiled(4) + &KERNEL.replace("@k", "@later"));
    let page = with_ptxas(&scratch, "check ir --baseline base.json --format markdown").succeeds();
    let rows: Vec<_> = page.lines().filter(|line| line.starts_with("| `")).collect();
    assert!(
        rows[0].starts_with(r"| `k` | `` ir/a\|`b`<i>.ll `` | sm_60 | ") && rows[0].ends_with(" | 0 | 16 (-16) |"),
        "{page}"
    );
    assert!(rows[1].starts_with("| `later` (new) |"), "{page}");

    scratch
        .write("ir/many.ll", (0..1500).map(|number| KERNEL.replace("@k", &format!("@k{number}"))).collect::<String>());
    let page = command(&scratch, "check ir --baseline base.json --format markdown").succeeds();
    assert!(page.len() < 65_536 && page.contains("16 (-16)") && page.contains("The table lacks"), "{}", page.len());
}

#[test]
fn the_largest_file_starts_first_and_is_reported_in_its_place() {
    let scratch = Scratch::new();
    for (name, comments) in [("a", 0), ("b", 5000), ("c", 100)] {
        scratch.write(
            &format!("ir/{name}.ll"),
            KERNEL.replace("@k", &format!("@in_{name}")) + &"; padding\n".repeat(comments),
        );
    }
    let script = format!(
        "#!/bin/sh\n[ $1 = --version ] || grep -o 'entry in_.' /dev/stdin >>order\nexec '{}' \"$@\"\n",
        ptxas("12.9").display()
    );
    scratch.write_program("ptxas", &script);
    let table = command(&scratch, "check ir -j1 --ptxas ./ptxas --resources").succeeds();
    assert_eq!(std::fs::read_to_string(scratch.path().join("order")).unwrap(), "entry in_b\nentry in_c\nentry in_a\n");
    assert!(["in_a", "in_b", "in_c"].map(|name| table.find(name).unwrap()).is_sorted(), "{table}");
}
