//! Archives, objects, joined texts and `--kernels-only`.

mod support;

use support::{KERNEL, Ran, Scratch, llvm_tool, ptxgen, run};

const TRIPLE: &str = "target triple = \"nvptx64-nvidia-cuda\"\n";
const MAIN: &str = "declare i32 @outer()\ndefine ptx_kernel void @k(ptr %p) {
  %x = call i32 @outer()\n  store i32 %x, ptr %p\n  ret void\n}\n";
const OUTER: &str = "declare i32 @inner()\ndefine i32 @outer() {\n  %x = call i32 @inner()\n  ret i32 %x\n}\n";
const INNER: &str = "define linkonce_odr i32 @inner() {\n  ret i32 42\n}\n";
const IDLE: &str = "declare void @missing()\ndefine void @idle() {\n  call void @missing()\n  ret void\n}\n";

fn tool(scratch: &Scratch, line: &str) {
    let mut words = line.split(' ');
    run(llvm_tool(words.next().expect("it names a tool")).current_dir(scratch.path()).args(words)).succeeds();
}

fn command(scratch: &Scratch, line: &str) -> Ran {
    run(ptxgen().current_dir(scratch.path()).args(line.split(' ')))
}

fn modules() -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in [("main", MAIN), ("outer", OUTER), ("inner", INNER), ("idle", IDLE)] {
        scratch.write(&format!("{name}.ll"), format!("{TRIPLE}{text}"));
        tool(&scratch, &format!("llvm-as {name}.ll -o {name}.bc"));
    }
    scratch.write("lib.rmeta", "not a module");
    tool(&scratch, "llvm-ar rc lib.a lib.rmeta inner.bc idle.bc outer.bc");
    scratch
}

#[track_caller]
fn gives(scratch: &Scratch, inputs: &str, value: &str) {
    let shown = command(scratch, &format!("run {inputs} --arg i32[1]")).succeeds();
    assert!(shown.trim_end().ends_with(value), "{shown}");
}

#[test]
fn only_the_members_that_are_needed_are_linked_wherever_the_archive_stands() {
    let scratch = modules();
    for inputs in ["main.ll lib.a", "lib.a main.ll", "main.ll lib.a lib.a", "main.ll inner.ll outer.ll"] {
        gives(&scratch, inputs, "42");
        assert!(!command(&scratch, inputs).succeeds().contains("idle"));
    }
    command(&scratch, "verify main.ll lib.a").succeeds();
    scratch.write("own.ll", "define i32 @outer() {\n  ret i32 7\n}");
    gives(&scratch, "main.ll lib.a own.ll", " 7");
}

#[test]
fn archives_alone_start_from_their_kernels_or_from_what_is_kept() {
    let scratch = modules();
    tool(&scratch, "llvm-ar rc --format=bsd kernels.rlib main.bc");
    gives(&scratch, "lib.a kernels.rlib", "42");
    let ptx = command(&scratch, "lib.a --keep out*").succeeds();
    assert!(ptx.contains(".visible .func  (.param .b32 func_retval0) outer") && !ptx.contains("idle"), "{ptx}");
    let said = command(&scratch, "lib.a inner.bc --keep idle").ends(1, "note: in lib.a(idle.bc)\n").err;
    assert!(!said.contains("inner.bc"), "{said}");
    command(&scratch, "lib.a").ends(1, "`missing`");
}

#[test]
fn an_archive_that_cannot_be_used_says_why() {
    let scratch = modules();
    tool(&scratch, "llvm-ar rc --thin thin.a inner.bc");
    command(&scratch, "main.ll thin.a").ends(1, "thin archive");
    tool(&scratch, "llvm-ar rc other.a lib.rmeta");
    command(&scratch, "main.ll other.a").ends(1, "none of its members holds LLVM bitcode");
    let whole = std::fs::read(scratch.path().join("lib.a")).unwrap();
    scratch.write("cut.a", &whole[..whole.len() - 100]);
    command(&scratch, "main.ll cut.a").ends(1, "cannot link cut.a");
}

#[test]
fn device_code_is_taken_from_objects_for_the_right_gpu() {
    let scratch = modules();
    for (gpu, value) in [(70, 70), (90, 90)] {
        scratch.write("part.ll", format!("{TRIPLE}define i32 @outer() {{\n  ret i32 {value}\n}}"));
        tool(&scratch, &format!("llvm-as part.ll -o {gpu}.bc"));
    }
    let image = |gpu| format!("--image=file={gpu}.bc,triple=nvptx64-nvidia-cuda,arch=sm_{gpu},kind=openmp");
    tool(&scratch, &format!("llvm-offload-binary {} {} -o device.bin", image(70), image(90)));
    scratch.write("host.c", "int host;");
    tool(&scratch, "clang -c host.c -o plain.o");
    tool(&scratch, "llvm-objcopy --add-section .llvm.offloading=device.bin plain.o host.o");
    tool(&scratch, "llvm-ar rc host.a plain.o host.o");
    for input in ["host.o", "host.a", "device.bin"] {
        gives(&scratch, &format!("main.ll {input} --arch sm_80"), "70");
        gives(&scratch, &format!("main.ll {input} --arch sm_90"), "90");
        command(&scratch, &format!("main.ll {input} --arch sm_60")).ends(1, "is for sm_70 and sm_90");
    }
    for section in [".llvmbc", ".llvm.lto", "__CLANG_OFFLOAD_BUNDLE__openmp-nvptx64-nvidia-cuda--sm_70"] {
        tool(&scratch, &format!("llvm-objcopy --add-section {section}=70.bc plain.o embedded.o"));
        gives(&scratch, "main.ll embedded.o", "70");
    }
    command(&scratch, "plain.o").ends(1, "not LLVM bitcode");

    // No cut of a container is taken for a whole one, or crashes.
    let whole = std::fs::read(scratch.path().join("device.bin")).unwrap();
    for length in [4, 9, 20, 40, 100, whole.len() - 9] {
        scratch.write("cut.bin", &whole[..length]);
        command(&scratch, "main.ll cut.bin").ends(1, "damaged");
    }
}

#[test]
fn a_text_of_several_modules_is_linked_and_keeps_its_lines() {
    let scratch = Scratch::new();
    let joined = |parts: [&str; 3]| parts.map(|text| format!("; ModuleID = \"m\"\n{TRIPLE}{text}")).join("\n");
    for ending in ["\n", "\r\n"] {
        scratch.write("all.ll", joined([MAIN, INNER, OUTER]).replace('\n', ending));
        gives(&scratch, "all.ll", "42");
    }
    let faulty = joined([MAIN, IDLE, "define i32 @outer() {\n  ret i32 1\n}"]);
    let line = 1 + faulty.lines().position(|line| line.contains("call void @missing")).unwrap();
    scratch.write("all.ll", faulty);
    command(&scratch, "all.ll").ends(1, &format!("all.ll:{line}:3"));
}

#[test]
fn what_no_kernel_reaches_goes_before_any_rule_sees_it() {
    let scratch = modules();
    scratch.write(
        "extra.ll",
        "@local = thread_local global i32 0\n@seen = global i32 5
        @llvm.used = appending global [1 x ptr] [ptr @seen]",
    );
    command(&scratch, "main.ll lib.a idle.ll extra.ll").ends(1, "thread_local");
    let ran = command(&scratch, "main.ll lib.a idle.ll extra.ll --kernels-only -O2").ends(0, "");
    assert_eq!(ran.err, "");
    assert!(ran.out.contains(" seen") && !ran.out.contains(".func"), "{}", ran.out);
    gives(&scratch, "main.ll lib.a idle.ll extra.ll --kernels-only -O2", "42");
    command(&scratch, "outer.ll inner.ll --kernels-only").ends(0, "there is no kernel");

    scratch.write("k.ll", format!("{KERNEL}{IDLE}"));
    command(&scratch, "check k.ll").ends(1, "missing");
    scratch.write("ptxgen.toml", "kernels-only = true");
    command(&scratch, "check k.ll").succeeds();
}
