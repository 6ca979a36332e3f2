//! Random programs with defined results: each must compile and agree, and the interpreter must allow what `lli` gives.
//!
//! `scripts/hunt` runs the test that is ignored. These variables steer it: `HUNT_KIND` is `ir`, `fast-math` or
//! `indices`, `HUNT_SEEDS` a range such as `0..20000`, `HUNT_PROGRAM` the ptxgen to try, `HUNT_FLAGS` more flags for
//! it, and `HUNT_FOLDER` where to keep each failure.

mod approximate;
mod arithmetic;
mod indices;
mod memory;
mod program;
#[path = "../support/mod.rs"]
mod support;
mod types;

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use program::{Arithmetic, IN_BYTES, OUT_BYTES, generate};
use support::{Ran, Scratch, ptxgen, run};

const GPUS: [u32; 5] = [60, 70, 80, 90, 100];

/// What `test` finds wrong with each seed, on all cores.
fn failures<T: Send>(seeds: Range<u64>, test: impl Fn(u64, &Scratch) -> Option<T> + Sync) -> Vec<T> {
    let next = AtomicU64::new(seeds.start);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let work = || {
        let scratch = Scratch::new();
        let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        mine.take_while(|seed| seeds.contains(seed)).filter_map(|seed| test(seed, &scratch)).collect::<Vec<_>>()
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("no test panics")).collect()
    })
}

const AGREE: &str = "agree";
const UNDECIDED: &str = "are undecided";

struct Verified {
    /// What such programs do, for counting them.
    kind: &'static str,
    is_failure: bool,
    text: String,
    ran: Ran,
}

/// The seed also chooses the GPU and the level. The module starts with its flags.
fn verify(seed: u64, arithmetic: Arithmetic, scratch: &Scratch, mut command: Command) -> Verified {
    let gpu = GPUS[(seed / 2) as usize % GPUS.len()];
    // Each thread has its part of the buffers in one block alone. No launch need reach all of a random program.
    let flags = format!(
        "--arch=sm_{gpu} --launches=8 --grid=1 --min-coverage=0{}",
        if seed.is_multiple_of(2) { "" } else { " -O3" }
    );
    let text = format!("; flags: {flags}\n{}", generate(seed, Some(gpu), arithmetic));
    let ran = run(command.arg(scratch.write("k.ll", &text)).args(flags.split(' ')));
    let is = |words| ran.out.contains(words);
    let kind = match ran.status {
        // Every launch of an exact program is defined, unless its buffers overlap.
        Some(0) if arithmetic == Arithmetic::Exact && text.contains("noalias %inputs") && is("proved nothing") => {
            "agree on only some launches"
        }
        Some(0) => AGREE,
        _ if is("differs") => "differ",
        _ if is("could not tell") => UNDECIDED,
        _ => "are refused",
    };
    let is_failure = kind != AGREE && (kind != UNDECIDED || arithmetic == Arithmetic::Exact);
    Verified { kind, is_failure, text, ran }
}

fn assert_no_failure(seeds: Range<u64>, arithmetic: Arithmetic) {
    let found = failures(seeds, |seed, scratch| {
        let mut command = ptxgen();
        command.arg("verify");
        let Verified { is_failure, ran, .. } = verify(seed, arithmetic, scratch, command);
        is_failure.then(|| format!("seed {seed}: {}{}", ran.out, ran.err))
    });
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn random_programs_compile_and_agree() {
    assert_no_failure(0..200, Arithmetic::Exact);
}

#[test]
fn random_approximations_stay_within_their_bounds() {
    assert_no_failure(0..100, Arithmetic::Approximate);
}

#[test]
fn random_indices_keep_their_values() {
    assert_no_failure(0..100, Arithmetic::Indices);
}

/// So the programs reach the corners that the passes must get right.
#[test]
fn some_random_indices_differ_under_the_passes_of_llvm() {
    let found = failures(0..100, |seed, scratch| {
        let mut command = ptxgen();
        command.args(["verify", "--skip-rewrite=straight-line-passes"]);
        (verify(seed, Arithmetic::Indices, scratch, command).kind == "differ").then_some(seed)
    });
    assert!(!found.is_empty());
}

#[test]
#[ignore = "scripts/hunt runs it"]
fn hunt() {
    let [kind, seeds, program, flags, folder] = ["KIND", "SEEDS", "PROGRAM", "FLAGS", "FOLDER"]
        .map(|name| std::env::var(format!("HUNT_{name}")).expect("the script sets it"));
    let arithmetic = match kind.as_str() {
        "ir" => Arithmetic::Exact,
        "indices" => Arithmetic::Indices,
        _ => Arithmetic::Approximate,
    };
    let (first, end) = seeds.split_once("..").expect("a range");
    let seeds = first.parse().expect("a number")..end.parse().expect("a number");
    let results = failures(seeds, |seed, scratch| {
        let mut command = Command::new(&program);
        command.arg("verify").args(flags.split_whitespace());
        let Verified { kind, is_failure, text, ran } = verify(seed, arithmetic, scratch, command);
        if kind != AGREE {
            std::fs::write(format!("{folder}/{seed}.ll"), text).expect("the folder is writable");
            std::fs::write(format!("{folder}/{seed}.txt"), ran.out + &ran.err).expect("the folder is writable");
        }
        Some((kind, is_failure))
    });
    let mut counts = BTreeMap::<_, u32>::new();
    results.iter().for_each(|(kind, _)| *counts.entry(kind).or_default() += 1);
    counts.iter().for_each(|(kind, count)| println!("{count} {kind}"));
    assert!(results.iter().all(|(_, is_failure)| !is_failure), "the failures are in {folder}");
}

/// What `lli` makes of a program is put into PTX as constants, and the program is verified against that.
fn against_lli(seed: u64, scratch: &Scratch) -> Result<(), String> {
    // The host's libraries may lack the functions for `bfloat`.
    let text = generate(seed, None, Arithmetic::Exact).replace("bfloat", "half");
    let random = &mut fastrand::Rng::with_seed(seed);
    let input: Vec<_> = (0..IN_BYTES)
        .map(|_| if random.bool() { random.u8(..) } else { types::pick(random, &[0, 0, 1, 0x3f, 0x80, 0xff]) })
        .collect();
    let bytes: String = input.iter().map(|byte| format!("\\{byte:02x}")).collect();
    let main = format!(
        "@input = global [{IN_BYTES} x i8] c\"{bytes}\", align 256\n@output = global [{OUT_BYTES} x i8] zeroinitializer, align 256\n\
         declare i64 @write(i32, ptr, i64)\ndefine i32 @main() {{\ncall void @k(ptr @input, ptr @output)\n\
         call i64 @write(i32 1, ptr @output, i64 {OUT_BYTES})\nret i32 0\n}}\n"
    );
    let host = support::lli(scratch, &(text.clone() + &main)).output().expect("lli starts");
    if host.stdout.len() != OUT_BYTES as usize {
        return Err(format!("lli fails: {}", String::from_utf8_lossy(&host.stderr)));
    }
    let words = host.stdout.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
    let stores: String =
        (0..).step_by(8).zip(words).map(|(offset, word)| format!("st.u64 [%p+{offset}], {word};\n")).collect();
    let ptx = format!(
        ".version 7.0\n.target sm_70\n.address_size 64\n.entry k(.param .u64 in, .param .u64 out) {{\n\
         .reg .u64 %p;\nld.param.u64 %p, [out];\n{stores}}}\n"
    );
    // The PTX has no variables to compare.
    let kernel =
        text.replace("define void @k(", "define ptx_kernel void @k(").replace("=  addrspace", "= internal addrspace");
    let mut command = ptxgen();
    command.arg("verify").arg(scratch.write("k.ll", kernel)).arg("--against").arg(scratch.write("k.ptx", ptx));
    let ran = run(command
        .arg(format!("--arg=@{}", scratch.write("in.bin", input).display()))
        .arg(format!("--arg=u8[{OUT_BYTES}]"))
        .args(["--block=1", "--grid=1", "--min-coverage=0"]));
    if ran.status == Some(0) { Ok(()) } else { Err(ran.err) }
}

/// `fmuladd` is fused only where the backend may use FMA, which the oldest processors lack and today's have.
#[test]
#[cfg(target_arch = "x86_64")]
fn lli_uses_no_feature_of_the_host() {
    let module = "
        @near_one = global double 0x3FF0000000400000
        define i32 @main() {
          %a = load volatile double, ptr @near_one
          %b = load volatile double, ptr @near_one
          %square = fmul double %a, %a
          %negated = fneg double %square
          %rounding_error = call double @llvm.fmuladd.f64(double %b, double %b, double %negated)
          %is_fused = fcmp une double %rounding_error, 0.0
          %status = zext i1 %is_fused to i32
          ret i32 %status
        }";
    run(&mut support::lli(&Scratch::new(), module)).succeeds();
}

#[test]
fn the_interpreter_allows_what_lli_gives() {
    // The x86 backend has faults of its own on vectors of odd lanes.
    let vector = regex::Regex::new(r"<\d+ x i(\d+)>").unwrap();
    let is_plain =
        |text: &str| vector.captures_iter(text).all(|lane| "1 8 16 32 64 128".split(' ').any(|bits| bits == &lane[1]));
    let seeds: Vec<_> = (0..).filter(|&seed| is_plain(&generate(seed, None, Arithmetic::Exact))).take(200).collect();
    let found = failures(0..200, |index, scratch| {
        let seed = seeds[index as usize];
        against_lli(seed, scratch).err().map(|error| format!("seed {seed}: {error}"))
    });
    assert!(found.is_empty(), "{}", found.join("\n"));
}
