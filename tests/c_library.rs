//! What ptxgen supplies of C's library gives what the host's library gives.

mod support;

use std::process::Command;

use support::{Scratch, llvm_tool, ptxgen, run};

#[test]
fn strings_and_complex_numbers_are_as_on_the_host() {
    let scratch = Scratch::new();
    scratch.write("library.c", include_str!("sources/library.c"));
    let clang = |flags: &str| {
        let words = ["library.c", "-O1", "-fno-builtin", "-ffp-contract=off", "-fsigned-char"];
        run(llvm_tool("clang").current_dir(scratch.path()).args(words).args(flags.split(' '))).succeeds()
    };
    clang("-lm -o host");
    let wanted = run(&mut Command::new(scratch.path().join("host"))).succeeds();
    for (target, flags) in [("nvptx64", "--arch=sm_80"), ("nvptx64", "-O3"), ("nvptx", "--cuda=11.8")] {
        clang(&format!("--target={target}-nvidia-cuda -march=sm_60 --cuda-feature=+ptx60 -S -emit-llvm"));
        let words = ["run", "library.ll", "--arg=i32[9000]", "--save=0=out.bin", flags];
        run(ptxgen().current_dir(scratch.path()).args(words)).succeeds();
        let bytes = std::fs::read(scratch.path().join("out.bin")).unwrap();
        for (index, (ours, theirs)) in bytes.chunks(4).zip(wanted.lines()).enumerate() {
            assert_eq!(
                i32::from_le_bytes(ours.try_into().unwrap()).to_string(),
                theirs,
                "result {index} on {target} {flags}"
            );
        }
    }
}

#[test]
fn what_cxx_and_assert_call_works() {
    let scratch = Scratch::new();
    let module = r#"@text = constant [6 x i8] c"x > 0\00"
        @shared = addrspace(3) global [4 x i8] undef
        declare void @__assert_fail(ptr, ptr, i32, ptr)
        declare void @__cxa_pure_virtual()
        declare ptr @_Znwm(i64)
        declare void @_ZdlPvm(ptr, i64)
        declare ptr addrspace(3) @strchr(ptr addrspace(3), i32)
        define ptx_kernel void @asserts() {
          call void @__assert_fail(ptr @text, ptr @text, i32 12, ptr @text)
          unreachable
        }
        define ptx_kernel void @abstract() {
          call void @__cxa_pure_virtual()
          unreachable
        }
        define ptx_kernel void @deletes() {
          %p = call ptr @_Znwm(i64 4)
          store i32 1, ptr %p
          call void @_ZdlPvm(ptr %p, i64 4)
          store volatile i32 2, ptr %p
          ret void
        }
        define ptx_kernel void @finds(ptr %out) {
          store i32 u0x00434241, ptr addrspace(3) @shared, align 1
          %at = call ptr addrspace(3) @strchr(ptr addrspace(3) @shared, i32 66)
          %x = load i8, ptr addrspace(3) %at
          store i8 %x, ptr %out
          ret void
        }"#;
    let path = scratch.write("k.ll", module);
    let launch = |words: &str| run(ptxgen().arg("run").arg(&path).args(words.split(' ')));
    launch("--kernel asserts").ends(1, "[failed-assertion]");
    launch("--kernel abstract").ends(1, "[trap]");
    launch("--kernel deletes").ends(1, "[use-after-free]");
    assert!(launch("--kernel finds --arg u8[1]").succeeds().trim_end().ends_with("66"));
    let ptx = run(ptxgen().arg(&path).args(["--external", "__cxa_*"])).succeeds();
    assert!(ptx.contains(".extern .func __cxa_pure_virtual"), "{ptx}");
    support::assemble(&run(ptxgen().arg(&path)).succeeds(), "12.9", false).succeeds();
}
