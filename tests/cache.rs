//! With a cache, the output and the findings are byte for byte those of a run without it.

mod support;

use std::process::Stdio;

use support::{KERNEL, Ran, Scratch, ptxas, ptxgen, run};

const FUNCTIONS: usize = 12;

/// One function of a module. It calls the next, and may use a shared variable or take the next one's address.
#[derive(Clone, Copy, Default)]
struct Function {
    constant: u8,
    is_wide: bool,
    is_internal: bool,
    uses_variable: bool,
    takes_address: bool,
    is_ordered: bool,
    length: usize,
}

fn module(functions: &[Function], initial: u8) -> String {
    let mut text =
        format!("@tile = internal addrspace(3) global i32 undef\n@table = internal constant i32 {initial}\n");
    let ty = |function: &Function| if function.is_wide { "[3 x i64]" } else { "[2 x i32]" };
    for (number, own) in functions.iter().enumerate() {
        let linkage = if own.is_internal && number > 0 { "internal" } else { "" };
        text += &format!("define {linkage} void @f{number}(ptr %p, {} %x) noinline {{\n", ty(own));
        text += &format!("store volatile i32 {}, ptr %p\n", own.constant).repeat(1 + own.length);
        text += &format!("store volatile {} %x, ptr %p\nstore volatile ptr @table, ptr %p\n", ty(own));
        text += if own.uses_variable { "store volatile i32 1, ptr addrspace(3) @tile\n" } else { "" };
        text += if own.is_ordered { "atomicrmw add ptr %p, i32 1 seq_cst\n" } else { "" };
        if let Some(next) = functions.get(number + 1) {
            text += &format!("call void @f{}(ptr %p, {} zeroinitializer)\n", number + 1, ty(next));
            text.extend(own.takes_address.then(|| format!("store volatile ptr @f{}, ptr %p\n", number + 1)));
        }
        text += "ret void\n}\n";
    }
    text
}

fn command(scratch: &Scratch, line: &str) -> Ran {
    run(ptxgen().current_dir(scratch.path()).args(line.split_whitespace()))
}

#[track_caller]
fn is_the_same_with_cache(scratch: &Scratch, line: &str) -> Ran {
    let plain = command(scratch, line);
    let cached = command(scratch, &format!("{line} --cache cache"));
    assert_eq!((plain.status, &plain.out, &plain.err), (cached.status, &cached.out, &cached.err), "{line}");
    cached
}

fn entries(scratch: &Scratch) -> Vec<std::path::PathBuf> {
    // The small ones are the hashes of libdevice and ptxas.
    let all = std::fs::read_dir(scratch.path().join("cache")).expect("it has been made").flatten();
    all.filter(|entry| entry.metadata().is_ok_and(|file| file.len() != 83)).map(|entry| entry.path()).collect()
}

#[test]
fn random_edits_give_what_they_give_without_it() {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut functions = vec![Function::default(); FUNCTIONS];
    let mut initial = 0;
    for _ in 0..40 {
        let function = &mut functions[random.usize(..FUNCTIONS)];
        match random.u8(..8) {
            0 => function.constant = random.u8(..),
            1 => function.is_wide ^= true,
            2 => function.is_internal ^= true,
            3 => function.uses_variable ^= true,
            4 => function.takes_address ^= true,
            5 => function.is_ordered ^= true,
            6 => function.length = random.usize(..9),
            _ => initial = random.u8(..),
        }
        scratch.write("k.ll", module(&functions, initial));
        let flags = ["", "", "-v", "--arch sm_80", "-O1", "--relaxed-atomics", "-asm-verbose=false"][random.usize(..7)];
        is_the_same_with_cache(&scratch, &format!("k.ll --piece-size 8 {flags}")).succeeds();
    }
}

#[test]
fn an_edit_costs_its_own_piece_and_damage_costs_only_time() {
    let scratch = Scratch::new();
    let mut functions = vec![Function::default(); 4 * FUNCTIONS];
    let misses = |functions: &[Function]| {
        scratch.write("k.ll", module(functions, 0));
        let said = command(&scratch, "k.ll --piece-size 12 --cache cache --time").ends(0, "the cache had").err;
        let words: Vec<_> = said.split("the cache had ").nth(1).unwrap().split(' ').collect();
        words[2].parse::<usize>().unwrap() - words[0].parse::<usize>().unwrap()
    };
    let all = misses(&functions);
    assert!(all > 10 && misses(&functions) == 0);
    functions[3].constant = 9;
    assert_eq!(misses(&functions), 1);
    // It may now end a piece, and no other boundary moves.
    functions[1].length = 20;
    assert!(misses(&functions) <= 2);

    for (number, path) in entries(&scratch).iter().enumerate() {
        let mut bytes = std::fs::read(path).unwrap();
        match number % 3 {
            0 => bytes.truncate(number),
            1 => bytes[100] ^= 1,
            _ => bytes = std::fs::read(entries(&scratch).iter().find(|other| *other != path).unwrap()).unwrap(),
        }
        std::fs::write(path, bytes).unwrap();
    }
    assert!(misses(&functions) >= all);
    is_the_same_with_cache(&scratch, "k.ll --piece-size 12");
}

#[test]
fn parallel_runs_share_a_folder() {
    let scratch = Scratch::new();
    scratch.write("k.ll", module(&[Function::default(); FUNCTIONS], 0));
    let start = |_| {
        let words = ["k.ll", "--piece-size=1"];
        ptxgen()
            .current_dir(scratch.path())
            .args(words)
            .env("PTXGEN_CACHE", "cache")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let wanted = command(&scratch, "k.ll --piece-size=1").succeeds();
    for child in (0..6).map(start).collect::<Vec<_>>() {
        assert_eq!(Ran::from(child.wait_with_output().unwrap()).succeeds(), wanted);
    }
    assert_eq!(entries(&scratch).len(), FUNCTIONS + 1);
    command(&scratch, "k.ll --cache k.ll").ends(2, "cannot write `k.ll`");
}

/// A ptxas that notes each run in `runs`, after doing something else first.
fn wrap_ptxas(scratch: &Scratch, first: &str) {
    let script = format!(
        "#!/bin/sh\n[ $1 = --version ] || {{ echo >>runs; {first}; }}\nexec '{}' \"$@\"\n",
        ptxas("12.9").display()
    );
    scratch.write_program("ptxas", &script);
}

#[test]
fn the_gate_keeps_verdicts_and_figures_until_anything_that_they_depend_on_changes() {
    let scratch = Scratch::new();
    scratch.write("ir/good.ll", KERNEL);
    scratch.write("ir/bad.ll", "@x = thread_local global i32 0");
    scratch.write("ir/own.ptx", command(&scratch, "ir/good.ll").succeeds());
    wrap_ptxas(&scratch, ":");
    let runs = |flags: &str| {
        let line = format!("check ir --ptxas ./ptxas --resources {flags}");
        let plain = command(&scratch, &line);
        scratch.write("runs", "");
        let cached = command(&scratch, &format!("{line} --cache cache"));
        assert_eq!((plain.status, plain.out, plain.err), (cached.status, cached.out, cached.err), "{flags}");
        std::fs::read(scratch.path().join("runs")).unwrap().len()
    };
    assert_eq!([runs(""), runs(""), runs("--format json -j1"), runs("--budget registers=1")], [2, 0, 0, 0]);
    assert_eq!(
        [runs("--arch sm_70"), runs("-v"), runs("-Xptxas -O1"), runs("--verify"), runs("--verify")],
        [2, 2, 2, 2, 0]
    );
    scratch.write("ir/good.ll", KERNEL.replace("i32 1", "i32 2"));
    assert_eq!(runs(""), 1);
    wrap_ptxas(&scratch, "true");
    assert_eq!([runs(""), runs("")], [2, 0]);
    wrap_ptxas(&scratch, "kill -SEGV $$");
    assert_eq!([runs(""), runs("")], [2, 2]);
}

#[test]
fn a_trouble_of_ptxas_itself_is_not_kept() {
    let scratch = Scratch::new();
    scratch.write("k.ll", KERNEL);
    // ptxas takes this, and would overrule the validator.
    let deep = format!("bar.sync {}1{};", "(".repeat(200), ")".repeat(200));
    scratch.write("k.ptx", format!(".version 7.8\n.target sm_70\n.address_size 64\n.entry k() {{\n{deep}\n}}"));
    wrap_ptxas(&scratch, "[ ! -e trouble ] || { cat trouble >&2; exit 255; }");
    for (file, trouble, status) in [
        ("k.ll", "Memory allocation failure", 3),
        ("k.ll", "Some trouble that ptxgen has never heard of", 1),
        ("k.ptx", "Memory allocation failure", 1),
    ] {
        let line = format!("check {file} --ptxas ./ptxas --cache cache{status}");
        let path = scratch.write("trouble", format!("ptxas fatal   : {trouble}\n"));
        command(&scratch, &line).ends(status, "ptxas");
        std::fs::remove_file(path).unwrap();
        command(&scratch, &line).succeeds();
    }
}
