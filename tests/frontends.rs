//! Every recipe of `docs/frontends.md` is carried out as written, and its kernel is run.

#![expect(clippy::unwrap_used, reason = "the helpers are part of the tests")]

mod support;

use std::path::Path;
use std::process::Command;

use support::{Scratch, ptxgen, run, tools};

/// The heading and the text of each section of the page that has code.
fn recipes() -> impl Iterator<Item = (&'static str, &'static str)> {
    let sections = include_str!("../docs/frontends.md").split("\n## ");
    sections.filter(|section| section.contains("```")).map(|section| section.split_once('\n').unwrap())
}

/// Runs the blocks of code under a heading, in a folder with the example kernels.
fn follow(heading: &str) -> Scratch {
    let scratch = Scratch::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for entry in std::fs::read_dir(root.join("docs/examples/kernels")).unwrap().flatten() {
        std::fs::copy(entry.path(), scratch.path().join(entry.file_name())).unwrap();
    }
    let python = support::frontends_python();
    let own = Path::new(env!("CARGO_BIN_EXE_ptxgen")).parent().unwrap();
    let inherited = std::env::var_os("PATH").unwrap();
    let folders = [own, Path::new(env!("PTXGEN_LLVM_PROGRAMS")), python.parent().unwrap()].map(Path::to_owned);
    let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&inherited))).unwrap();
    let (_, section) = recipes().find(|&(each, _)| each == heading).unwrap();
    for block in section.split("```").skip(1).step_by(2) {
        let (language, code) = block.split_once('\n').unwrap();
        let mut command = Command::new(if language == "python" { python.as_path() } else { Path::new("bash") });
        match language {
            "python" => command.arg(scratch.write("recipe.py", code)),
            _ => command.args(["-ec", &format!("zig() {{ python -m ziglang \"$@\"; }}\n{code}")]),
        };
        command.current_dir(scratch.path()).env("PATH", &path).env("RUSTC_BOOTSTRAP", "1");
        command.env("PTXGEN_PTXAS", "off").env("PTXGEN_LIBDEVICE", support::libdevice());
        command.env("TRITON_CACHE_DIR", scratch.path()).env_remove("CARGO_TARGET_DIR").env_remove("PYTHONPATH");
        let library = tools().join("rust-src/lib/rustlib/src/rust/library");
        command.envs(library.exists().then_some(("__CARGO_TESTS_ONLY_SRC_ROOT", library)));
        let said = run(&mut command).ends(0, "").err;
        assert!(!said.contains("warning["), "{said}");
    }
    scratch
}

fn launch(scratch: &Scratch, words: &str) -> String {
    run(ptxgen().current_dir(scratch.path()).args(["run", "kernel.ptx"]).args(words.split(' '))).succeeds()
}

fn scales(scratch: &Scratch, more: &str) {
    let shown = launch(scratch, &format!("--arg f32[128]:0=1,2,3,4 {more}"));
    assert!(shown.split_whitespace().collect::<Vec<_>>().join(" ").contains("[0] 3.0 5.0 7.0 9.0"), "{shown}");
    let ptx = std::fs::read_to_string(scratch.path().join("kernel.ptx")).unwrap();
    assert!(!ptx.contains(", debug"), "ptxas would not optimise it");
}

#[test]
fn clang() {
    for heading in ["CUDA", "Offloading", "C"] {
        scales(&follow(heading), "--block 4");
    }
}

#[test]
fn zig() {
    scales(&follow("Zig"), "--block 4");
}

#[test]
fn numba() {
    scales(&follow("Numba"), "--block 4");
}

#[test]
fn triton() {
    scales(&follow("Triton"), "--arg null --arg null");
}

#[test]
fn rust_with_core() {
    let scratch = follow("Rust");
    scales(&scratch, "--block 4 --kernel scale");
    let saved = || std::fs::read(scratch.path().join("out.bin")).unwrap();
    launch(&scratch, "--kernel format --arg u8[32] --arg f64:0.1 --arg u64:99999999999 --save 0=out.bin");
    assert!(saved().starts_with(format!("0.1 {:#x}\0", 99_999_999_999_u128.pow(2) / 3).as_bytes()));
    scratch.write("text.bin", "1.5, 2e3");
    launch(&scratch, "--kernel parse --arg @text.bin --arg u64:8 --arg f64[1] --save 2=out.bin");
    assert_eq!(saved(), 2001.5_f64.to_le_bytes());

    let mut numbers: Vec<i32> = (0..200).map(|index| index * 7919 % 211 - 100).collect();
    scratch.write("numbers.bin", bytemuck::cast_slice(&numbers));
    launch(&scratch, "--kernel sort --arg @numbers.bin --arg u64:200 --save 0=out.bin");
    numbers.sort_unstable();
    assert_eq!(saved(), bytemuck::cast_slice::<_, u8>(&numbers));
    // The fifth thread fails a bounds check.
    let words = ["run", "kernel.ptx", "--kernel=scale", "--block=5", "--arg=f32[8]"];
    run(ptxgen().current_dir(scratch.path()).args(words)).ends(1, "[trap]");
}

#[test]
fn the_page_has_no_other_recipe() {
    let headings: Vec<_> = recipes().map(|(heading, _)| heading).collect();
    assert_eq!(headings, ["CUDA", "Offloading", "C", "Rust", "Zig", "Numba", "Triton"]);
}
