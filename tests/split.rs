//! A module that is compiled in pieces gives the code that it gives whole.

mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use support::{Scratch, llvm_tool, ptxgen, run};

/// What stands outside the bodies, as a set, and the lines of each body in their order. Numbers that count through the
/// module are left out.
fn code(ptx: &str) -> BTreeMap<String, Vec<String>> {
    let numbers = regex::Regex::new(r"(prototype_|__unnamed_|depot|__BB)\d+").expect("it is valid");
    let ptx = numbers.replace_all(ptx, "$1");
    let mut items = BTreeMap::new();
    let mut head = String::new();
    let mut body = Vec::new();
    let mut depth = 0;
    for line in support::code_lines(&ptx) {
        depth += i32::from(line == "{") - i32::from(line == "}");
        if depth > 0 {
            body.push(line.to_owned())
        } else {
            head += line
        }
        if depth == 0 && line.ends_with([';', '}']) || line.starts_with(".address_size") {
            items.insert(std::mem::take(&mut head), std::mem::take(&mut body));
        }
    }
    items
}

/// Kernels that are together large enough to be divided without being told to.
fn large(first_statement: &str) -> String {
    let steps: String = (0..2000).map(|step| format!("%v{} = fmul float %v{step}, %v0\n", step + 1)).collect();
    let kernel = |(name, first): (&str, &str)| {
        format!(
            "define ptx_kernel void @{name}(float %v0, ptr %p) {{\n{first}\n{steps}store float %v2000, ptr %p\nret void\n}}\n"
        )
    };
    [("a", ""), ("b", ""), ("c", ""), ("d", first_statement)].map(kernel).concat()
}

#[test]
fn a_large_module_is_divided_and_verbosity_changes_nothing() {
    let scratch = Scratch::new();
    let input = scratch.write("k.ll", large("atomicrmw add ptr %p, i32 1 seq_cst"));
    let verbose = run(ptxgen().arg(&input).args(["-O1", "-v"])).ends(0, " pieces: the module is large");
    assert!(!verbose.err.contains("another attempt") && verbose.err.contains("rewrite-atomic"), "{}", verbose.err);
    assert_eq!(verbose.out, run(ptxgen().arg(&input).args(["-O1", "-j1"])).succeeds());
}

#[test]
fn a_fault_in_a_piece_is_reported_at_its_line() {
    let scratch = Scratch::new();
    let input =
        scratch.write("k.ll", large(r#"call void asm sideeffect "{.reg .u32 r; mov.u32 r, %clusterid.x;}", ""()"#));
    let said = run(ptxgen().arg(input).args(["-v", "--ptx-version", "8.0"])).ends(1, "needs sm_90").err;
    assert!(said.contains("another attempt, as a probe") && said.contains("k.ll:6017:1"), "{said}");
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
    let split = pieces("-j1");
    let whole = run(ptxgen().arg(&input)).succeeds();
    assert_eq!(split, pieces("-j3"));
    assert_eq!(code(&split), code(&whole));
    assert!(
        split.contains("\t.shared .align 16 .b8 mine[32]") && split.contains("\n.shared .align 16 .b8 ours[32]"),
        "{split}"
    );
    support::assemble(&split, "12.9", false).succeeds();
}

#[test]
fn a_module_that_cannot_be_split_says_why() {
    let scratch = Scratch::new();
    run(ptxgen()
        .arg(scratch.write("k.ll", format!("module asm \"// x\"\n{ENTANGLED}")))
        .args(["--piece-size=1", "-v"]))
    .ends(0, "code generation in one piece: it has module assembly");
}

/// The kernel of `sources/described.c`, whole and in pieces, as PTX and as a cubin.
fn described(scratch: &Scratch, flags: &str, level: &str) -> [(String, std::path::PathBuf); 2] {
    scratch.write("described.c", include_str!("sources/described.c"));
    let words = "described.c --target=nvptx64-nvidia-cuda -march=sm_80 --cuda-feature=+ptx78 -c -emit-llvm";
    run(llvm_tool("clang").current_dir(scratch.path()).args(words.split(' ')).args(flags.split(' '))).succeeds();
    ["--piece-size=9999", "--piece-size=1"].map(|size| {
        let job = |words: &[&str]| {
            run(ptxgen().current_dir(scratch.path()).args(words).args([
                "described.bc",
                size,
                "-v",
                "--debug-info",
                level,
            ]))
        };
        let ran = job(&[]);
        let cubin = scratch.path().join(size);
        assert!(!ran.err.contains("one piece") && !ran.err.contains("another attempt"), "{}", ran.err);
        assert!(job(&["run", "--arg=i32[]:3"]).succeeds().trim_end().ends_with("31"));
        let mut ptxas = Command::new(support::ptxas("12.9"));
        ptxas
            .arg(scratch.write("k.ptx", &ran.out))
            .args(["-arch=sm_80", if level == "full" { "-g" } else { "-lineinfo" }]);
        run(ptxas.arg("-o").arg(&cubin)).succeeds();
        (ran.succeeds(), cubin)
    })
}

/// The distinct lines of a listing that have one of these words, without the numbers that count through the module.
fn facts(listing: &str, words: &str) -> BTreeSet<String> {
    let offsets = regex::Regex::new(r"0x[0-9a-f]+|\s+").expect("it is valid");
    let lines = listing.lines().filter(|line| words.split(' ').any(|word| line.contains(word)));
    lines.map(|line| offsets.replace_all(line, " ").into_owned()).collect()
}

#[test]
fn line_tables_keep_their_files_in_pieces() {
    let [whole, split] = described(&Scratch::new(), "-O1 -gline-tables-only", "lines").map(|(ptx, _)| {
        let numbered = |directive: &str| {
            let lines = support::code_lines(&ptx).into_iter().filter_map(|line| line.strip_prefix(directive));
            lines.filter_map(|rest| rest.trim().split_once(' ')).collect::<Vec<_>>()
        };
        let files = BTreeMap::from_iter(numbered(".file"));
        let named = |(file, place): (&str, &str)| match place.split_once("inlined_at ") {
            Some((own, call)) => {
                let (other, call) = call.split_once(' ').unwrap();
                format!("{} {own} inlined at {} {call}", files[file], files[other])
            }
            None => format!("{} {place}", files[file]),
        };
        numbered(".loc\t").into_iter().map(named).collect::<Vec<_>>()
    });
    let is_inlined = |place: &String| place.contains("other.h") && place.contains("inlined at");
    assert!(whole.iter().any(is_inlined) && whole == split, "{whole:?}\n{split:?}");
}

#[test]
fn dwarf_describes_the_same_in_pieces() {
    for flags in ["-O0 -g", "-O1 -g --cuda-noopt-device-debug"] {
        let scratch = Scratch::new();
        let [whole, split] = described(&scratch, flags, "full").map(|(ptx, cubin)| {
            assert!(ptx.contains(", debug"));
            let dump = run(llvm_tool("llvm-dwarfdump").arg("--debug-info").arg(&cubin)).succeeds();
            let listing = run(Command::new(support::cuobjdump()).arg("-elf").arg(&cubin)).succeeds();
            let counts =
                ["DW_TAG_compile_unit", "DW_AT_location", "DW_AT_low_pc"].map(|word| dump.matches(word).count());
            (facts(&dump, "_name _file _line DW_AT_type DW_AT_location _origin"), facts(&listing, "DW_AT_name"), counts)
        });
        assert!(whole.0.iter().any(|fact| fact.contains("other.h")) && whole.1.len() > 5);
        assert_eq!(whole, split, "{flags}");
    }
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
fn the_search_for_a_version_says_why_and_keeps_the_pieces() {
    // Under the lowest PTX version of this GPU, the backend refuses the instruction.
    let text = "define i1 @elect() {\n  %both = call {i32, i1} @llvm.nvvm.elect.sync(i32 -1)\n  \
                %is = extractvalue {i32, i1} %both, 1\n  ret i1 %is\n}\n";
    let ran = run(ptxgen().arg(Scratch::new().write("k.ll", text)).args(["--arch=sm_90", "--piece-size=1", "-v"]));
    let out = ran.ends(0, "the backend has refused the module").ends(0, "code generation in 1 pieces").out;
    assert!(out.contains("elect.sync") && out.contains(".version 8.0"), "{out}");
}
