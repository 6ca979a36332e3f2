//! Under a jobserver, ptxgen uses only the cores that it gets, and gives every token back.

#![cfg(test)]

mod support;

use std::process::Command;

use jobserver::Client;
use support::{Ran, Scratch, ptxgen, run};

/// Has the command assemble a large kernel with a ptxas that notes its options. Gives those.
fn options_of_ptxas(mut command: Command) -> String {
    let scratch = Scratch::new();
    let steps: String = (0..10_000).map(|step| format!("%v{} = fmul float %v{step}, %v0\n", step + 1)).collect();
    let kernel =
        format!("define ptx_kernel void @k(float %v0, ptr %p) {{\n{steps}store float %v10000, ptr %p\nret void\n}}\n");
    let script = "#!/bin/sh\necho \"$@\" >options\nexec \"$REAL\" \"$@\"\n";
    let ptxas = scratch.write_program("ptxas", script);
    command.current_dir(scratch.path()).env("REAL", support::ptxas("12.9"));
    run(command.arg(scratch.write("k.ll", kernel)).arg("--ptxas").arg(ptxas)).succeeds();
    std::fs::read_to_string(scratch.path().join("options")).unwrap()
}

fn under(client: &Client) -> Command {
    let mut command = ptxgen();
    client.configure_make(&mut command);
    command
}

#[test]
fn a_second_core_takes_a_token_unless_the_user_gives_a_number() {
    let none = Client::new(0).unwrap();
    assert!(!options_of_ptxas(under(&none)).contains("--split-compile"));
    let mut command = under(&none);
    command.arg("-j3");
    assert!(options_of_ptxas(command).contains("--split-compile=3"));

    let one = Client::new(1).unwrap();
    let has_two_cores = std::thread::available_parallelism().unwrap().get() > 1;
    assert_eq!(options_of_ptxas(under(&one)).contains("--split-compile=2"), has_two_cores);
    assert_eq!((none.available().unwrap(), one.available().unwrap()), (0, 1));
}

#[test]
fn no_token_is_lost_when_llvm_dies() {
    let scratch = Scratch::new();
    let padding = "; A comment that makes the module large enough to take cores.\n".repeat(1000);
    let module =
        format!("{padding}define ptx_kernel void @k() {{\ncall void @llvm.nvvm.fence.sc.cluster()\nret void\n}}\n");
    scratch.write("one.ll", &module);
    scratch.write("other.ll", &module);
    let client = Client::new(3).unwrap();
    for words in ["one.ll", "check ."] {
        run(under(&client).current_dir(scratch.path()).args(words.split(' '))).ends(1, "needs sm_90");
        assert_eq!(client.available().unwrap(), 3);
    }
}

/// make names its pipe to every recipe, and closes it for those that it does not take for another make.
#[test]
fn a_jobserver_that_is_closed_is_left_alone() {
    let mut command = ptxgen();
    command.env("MAKEFLAGS", "-j2 --jobserver-auth=3,4");
    let scratch = Scratch::new();
    let Ran { out, err, .. } = run(command.arg(scratch.write("k.ll", support::KERNEL))).ends(0, "");
    assert!(out.contains(".entry k") && err.is_empty(), "{err}");
}
