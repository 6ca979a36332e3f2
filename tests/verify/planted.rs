//! Plants one fault at a time in the PTX of ordinary kernels, and counts how many are found.
//!
//! `PLANT_SEED` draws other faults, and `PLANT_COUNT` says how many for each kernel and level.

use std::path::Path;

use regex::Regex;

use crate::support::{Scratch, llvm_tool, run};
use crate::{against_ptx, command};

/// The share that must be found, in percent. Some edits change nothing that can be seen.
const LEAST_FOUND: usize = 90;
const KERNELS: [&str; 6] = ["AXPY", "REDUCE", "SCAN", "TRANSPOSE", "NORMALISE", "COMPACT"];

/// What to look for in a line of PTX, and what to put in its place.
const FAULTS: [(&str, &str); 16] = [
    (r"bar\.sync.*;", ""),
    (r"st\.(global|shared).*;", ""),
    (r"\badd((\.rn)?\.f32)", "sub$1"),
    (r"\bsub((\.rn)?\.f32)", "add$1"),
    (r"\bmul((\.rn)?\.f32)", "add$1"),
    (r"fma\.rn\.f32(\s+%\w+), (%\w+), (%\w+), (%\w+)", "fma.rn.f32$1, $2, $4, $3"),
    (r"\bdiv\.rn\.f32", "mul.rn.f32"),
    (r"\badd\.s(32|64)", "sub.s$1"),
    (r"\bshl\.b(32|64)", "shr.u$1"),
    (r"setp\.lt\.", "setp.le."),
    (r"setp\.ge\.", "setp.gt."),
    (r"setp\.eq\.", "setp.ne."),
    (r"%ctaid\.x", "%ctaid.z"),
    (r"%tid\.x", "%laneid"),
    (r"shfl\.sync\.(down|up)", "shfl.sync.bfly"),
    (r"(atom\S*)\.add\.u32", "$1.exch.b32"),
];

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect("it is a number"))
}

/// The IR that clang makes of one kernel.
fn module(kernel: &str, level: &str) -> String {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sources/ordinary.cu");
    let flags =
        "-nocudainc -nocudalib --cuda-device-only --cuda-gpu-arch=sm_70 --cuda-feature=+ptx80 -S -emit-llvm -w -o -";
    run(llvm_tool("clang").arg(source).args(flags.split(' ')).arg(level).arg(format!("-D{kernel}"))).succeeds()
}

/// Each way to spoil one line of the kernel's own code, as the number of the line and its new text.
fn edits(ptx: &str) -> Vec<(usize, String)> {
    let faults = FAULTS.map(|(pattern, replacement)| (Regex::new(pattern).expect("it is valid"), replacement));
    let lines = ptx.lines().enumerate().skip_while(|(_, line)| !line.contains(".entry"));
    let mut edits = Vec::new();
    for (index, line) in lines.take_while(|(_, line)| !line.starts_with('}')) {
        let matching = faults.iter().filter(|(pattern, _)| pattern.is_match(line));
        edits.extend(matching.map(|(pattern, replacement)| (index, pattern.replace(line, *replacement).into_owned())));
    }
    edits
}

#[test]
fn planted_faults_are_found_and_the_code_without_them_agrees() {
    let mut random = fastrand::Rng::with_seed(number("PLANT_SEED", 1));
    let scratch = Scratch::new();
    let mut planted = 0;
    let mut missed = Vec::new();
    for (kernel, level) in KERNELS.into_iter().flat_map(|kernel| [(kernel, "-O2"), (kernel, "-O0")]) {
        let ir = module(kernel, level);
        scratch.write("k.ll", &ir);
        let ptx = command(&scratch, "k.ll").succeeds();
        assert_eq!(against_ptx(&scratch, &ir, &ptx, "").ends(0, "").err, "", "{kernel} {level}");

        let mut edits = edits(&ptx);
        random.shuffle(&mut edits);
        for (index, edited) in edits.into_iter().take(number("PLANT_COUNT", 5) as usize) {
            let mut lines: Vec<_> = ptx.lines().collect();
            let original = std::mem::replace(&mut lines[index], &edited);
            let ran = against_ptx(&scratch, &ir, &lines.join("\n"), "");
            assert!(ran.out.starts_with('`'), "there is no verdict:\n{}", ran.err);
            planted += 1;
            if !ran.err.contains("error[wrong-code]") {
                missed.push(format!("{kernel} {level}, line {}: {}: {}", index + 1, original.trim(), ran.out));
            }
        }
    }
    let found = planted - missed.len();
    println!("{}{found} of {planted} found", missed.concat());
    assert!(planted > 0 && 100 * found >= LEAST_FOUND * planted);
}
