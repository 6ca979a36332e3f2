//! The flags of a real build: llc's, response files, those for ptxas, and those that match a frontend.

mod support;

use support::{KERNEL, Ran, Scratch, code_lines, llvm_tool, ptxas, ptxgen, run};

/// Rounding the product first gives 0, and fusing gives 2^-24.
fn multiply_add(flags: &str) -> String {
    format!(
        "target triple = \"nvptx64-nvidia-cuda\"\ndefine ptx_kernel void @k(ptr %p, float %x, float %y) {{
           %product = fmul {flags} float %x, %x\n  %sum = fadd {flags} float %product, %y
           store float %sum, ptr %p\n  ret void\n}}"
    )
}

fn command(scratch: &Scratch, line: &str) -> Ran {
    run(ptxgen().current_dir(scratch.path()).args(line.split_whitespace()))
}

#[test]
fn fmad_overrides_the_flags_in_both_directions() {
    let scratch = Scratch::new();
    scratch.write("plain.ll", multiply_add(""));
    scratch.write("fast.ll", multiply_add("fast"));
    let launch = "--arg f32[]:9 --arg f32:1.000244140625 --arg f32:-1.00048828125";
    for (words, is_fused) in [
        ("plain.ll", false),
        ("plain.ll --fmad on", true),
        ("plain.ll -fp-contract=fast", true),
        ("fast.ll", true),
        ("fast.ll --fmad off", false),
        ("fast.ll --fmad off -fp-contract=fast", false),
    ] {
        for level in ["", "-O3"] {
            command(&scratch, &format!("run {words} {level} {launch} --save 0=out.bin")).succeeds();
            let wanted = if is_fused { 2_f32.powi(-24) } else { 0.0 };
            assert_eq!(std::fs::read(scratch.path().join("out.bin")).unwrap(), wanted.to_le_bytes(), "{words} {level}");
            command(&scratch, &format!("verify {words} {level}")).succeeds();
        }
    }
}

#[test]
fn llcs_flags_give_what_llc_gives() {
    let scratch = Scratch::new();
    scratch.write("k.ll", multiply_add(""));
    for flags in [
        "-filetype=asm -relocation-model=pic -asm-verbose=false",
        "--filetype asm --fp-contract fast --function-sections",
        "-denormal-fp-math-f32=preserve-sign -frame-pointer=all",
        "-denormal-fp-math=preserve-sign -x ir -disable-verify",
        "-nvptx-fma-level=2 -verify-machineinstrs",
        "-mattr=+ptx80,+ptx78,-ptx80",
        "-mattr=+ptx78 -mattr=+ptx75,+sm_70",
        "-mcpu=sm_75 -mattr=+ptx78",
    ] {
        let words = format!("k.ll -o - -mcpu=sm_80 {flags}");
        let theirs = run(llvm_tool("llc").current_dir(scratch.path()).args(words.split(' '))).succeeds();
        let ours = command(&scratch, &words).succeeds();
        assert_eq!(code_lines(&ours), code_lines(&theirs), "{flags}");
        assert_eq!(ours.contains("// @k"), theirs.contains("// @k"), "{flags}");
    }
    assert_eq!(command(&scratch, "k.ll -filetype=null").succeeds(), "");
    command(&scratch, "k.ll -filetype=obj").ends(2, "--emit cubin");
    command(&scratch, "k.ll -fp-contract=quick").ends(2, "quick");
    command(&scratch, "k.ll -no-such-option").ends(2, "no-such-option");
    command(&scratch, "k.ll -kernels-only").ends(2, "two dashes");
    command(&scratch, "k.ll --llvm-arg=-mcpu=sm_80").ends(2, "goes to ptxgen itself");
    let input = std::fs::File::open(scratch.path().join("k.ll")).unwrap();
    assert!(run(ptxgen().arg("-mcpu=sm_80").stdin(input)).succeeds().contains(".entry k"));
}

#[test]
fn a_response_file_stands_for_its_words() {
    let scratch = Scratch::new();
    scratch.write("my kernel é.ll", KERNEL);
    scratch.write("inner", "-mcpu=sm_86");
    let text = "\u{feff}'my kernel é.ll' \\\r\n@inner\r\n";
    scratch.write("utf-8", text);
    scratch.write("utf-16", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for name in ["@utf-8", "@utf-16"] {
        assert!(command(&scratch, name).succeeds().contains(".target sm_86"));
    }
    scratch.write("circle", "@circle");
    command(&scratch, "@circle").ends(2, "names itself");
    scratch.write("open", "'k.ll");
    command(&scratch, "@open").ends(2, "within quotes");
    command(&scratch, "@none").ends(2, "cannot read `none`");
    scratch.write("@k.ll", KERNEL);
    command(&scratch, "@k.ll").succeeds();
}

#[test]
fn options_reach_ptxas() {
    let scratch = Scratch::new();
    let loads: String = (0..60).map(|n| format!("%v{n} = load volatile i32, ptr %p\n")).collect();
    let stores: String = (0..60).map(|n| format!("store volatile i32 %v{n}, ptr %p\n")).collect();
    scratch.write("k.ll", format!("define ptx_kernel void @k(ptr %p) {{\n{loads}{stores}ret void\n}}"));
    let check = |flags: &str| {
        let words = format!("check k.ll --budget registers=32 {flags}");
        run(ptxgen().current_dir(scratch.path()).args(words.split_whitespace()).arg("--ptxas").arg(ptxas("12.9")))
    };
    check("").ends(1, "over-budget");
    for flags in ["--ptxas-arg -maxrregcount=32", "-Xptxas -O2,-maxrregcount=32", "-Xptxas=--maxrregcount,32"] {
        check(flags).succeeds();
    }
    check("-Xptxas --no-such-option").ends(2, "no-such-option");
    check("-Xptxas -maxrregcount=many").ends(2, "refuses an option");
    check("-Xptxas -o,other").ends(2, "cannot be passed");
    scratch.write("ptxgen.toml", "ptxas-arg = [\"-maxrregcount=32\"]\nfmad = \"off\"\ndebug-info = \"lines\"");
    check("").succeeds();
    scratch.write("ptxgen.toml", "ptxas-arg = \"--options-file=other\"");
    check("").ends(2, "cannot be passed");
    assert_eq!(scratch.names(), ["k.ll", "ptxgen.toml"]);
}

#[test]
fn nvvms_atomics_are_relaxed_in_text_and_bitcode_and_others_stay_ordered() {
    let scratch = Scratch::new();
    let module = |more: &str| {
        format!(
            "declare i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr, i32)\ndefine ptx_kernel void @k(ptr %p) {{
               call i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr %p, i32 9)\n{more}\nret void\n}}"
        )
    };
    for (more, fences) in [("", 0), ("atomicrmw uinc_wrap ptr %p, i32 9 seq_cst", 2)] {
        scratch.write("k.ll", module(more));
        // Release 16 still has the intrinsic.
        let old = support::old_llvm_tool(16, "llvm-as");
        run(std::process::Command::new(old).current_dir(scratch.path()).arg("k.ll")).succeeds();
        for input in ["k.ll", "k.bc"] {
            let ran = command(&scratch, &format!("{input} --arch sm_80")).ends(0, "");
            assert_eq!((ran.out.matches("fence").count(), ran.err.contains("--relaxed-atomics")), (fences, fences > 0));
            let shown = command(&scratch, &format!("run {input} --block 12 --arg i32[1]")).succeeds();
            assert!(shown.trim_end().ends_with(if fences == 0 { " 2" } else { " 4" }), "{shown}");
        }
    }
}

#[test]
fn another_llc_gets_the_modules_own_version_and_reduce_writes_text() {
    let scratch = Scratch::new();
    let attributes = "\"target-cpu\"=\"sm_80\" \"target-features\"=\"+ptx88\" {";
    scratch.write("k.ll", multiply_add("").replace('{', attributes));
    run(llvm_tool("llvm-as").current_dir(scratch.path()).arg("k.ll")).succeeds();
    for (words, version) in [("k.ll --llc 22", "8.8"), ("k.bc --llc 22", "8.8"), ("k.ll --llc 16", "7.8")] {
        let mut command = ptxgen();
        command.current_dir(scratch.path()).env("PTXGEN_TOOLS", support::tools()).args(words.split(' '));
        assert!(run(&mut command).succeeds().contains(&format!(".version {version}\n.target sm_80")), "{words}");
    }
    scratch.write("bad.ll", format!("{KERNEL}@x = thread_local global i32 0"));
    run(llvm_tool("llvm-as").current_dir(scratch.path()).arg("bad.ll")).succeeds();
    let text = command(&scratch, "reduce bad.bc").succeeds();
    assert!(text.contains("thread_local") && !text.contains("store"), "{text}");
}
