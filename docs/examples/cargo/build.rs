//! Compiles and verifies the kernel, which `src/main.rs` then includes.

use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=saxpy.ll");
    let ptx = Path::new(&std::env::var_os("OUT_DIR").expect("Cargo sets it")).join("saxpy.ptx");
    let job = ["saxpy.ll", "--arch=sm_80", "-O3"];
    run(Command::new("ptxgen").args(job).arg("-o").arg(ptx));
    run(Command::new("ptxgen").arg("verify").args(job));
}

fn run(command: &mut Command) {
    let ended = command.output().expect("ptxgen is on PATH");
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.success(), "{said}");
    said.lines().for_each(|line| println!("cargo::warning={line}"));
}
