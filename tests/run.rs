//! `ptxgen run` with files of data, and the library's function. `tests/cli/run` has the kernels and their findings.

mod support;

use std::num::NonZeroUsize;

use ptxgen::{Argument, Error, Execution, Input, Launch, Options, Rule, Status};
use support::{Ran, Scratch};

/// Each thread turns over the lowest bit of its byte.
const FLIP: &str = ".version 7.0
.target sm_70
.address_size 64
.visible .entry flip(.param .u64 data) {
    .reg .b64 %p; .reg .b32 %i;
    ld.param.u64 %p, [data];
    mov.u32 %i, %tid.x;
    mad.wide.u32 %p, %i, 1, %p;
    ld.u8 %i, [%p];
    xor.b32 %i, %i, 1;
    st.u8 [%p], %i;
}
";

/// Each thread draws a ticket, and writes its number in the grid at that place.
const TICKETS: &str = ".version 7.0
.target sm_70
.address_size 64
.global .u32 next;
.visible .entry tickets(.param .u64 order) {
    .reg .b64 %p; .reg .b32 %block, %thread, %ticket;
    ld.param.u64 %p, [order];
    mov.u32 %block, %ctaid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %thread, %block, 96, %thread;
    atom.global.add.u32 %ticket, [next], 1;
    mad.wide.u32 %p, %ticket, 4, %p;
    st.u32 [%p], %thread;
}
";

const SCALE: &str = r#"
@format = private constant [7 x i8] c"by %d\0A\00"
declare i32 @vprintf(ptr, ptr)
define ptx_kernel void @scale(i32 %by, ptr %from, ptr %to, ptr %unused) {
  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %source = getelementptr i32, ptr %from, i32 %i
  %target = getelementptr i32, ptr %to, i32 %i
  %x = load i32, ptr %source
  %y = mul i32 %x, %by
  store i32 %y, ptr %target
  %list = alloca i32
  store i32 %by, ptr %list
  call i32 @vprintf(ptr @format, ptr %list)
  ret void
}
"#;

fn run_in(scratch: &Scratch, arguments: &[&str]) -> Ran {
    support::run(support::ptxgen().current_dir(scratch.path()).arg("run").args(arguments))
}

/// Runs [`FLIP`] on the first byte of a file, with more flags.
fn flip(name: &str, bytes: &[u8], flags: &[&str]) -> (Ran, Scratch) {
    let scratch = Scratch::new();
    scratch.write("flip.ptx", FLIP);
    scratch.write(name, bytes);
    (run_in(&scratch, &[&["flip.ptx", "--arg", &format!("@{name}")], flags].concat()), scratch)
}

fn npy_of_version(version: u8, fields: &str, data: &[u8]) -> Vec<u8> {
    let length_bytes = if version == 1 { 2 } else { 4 };
    let length = (fields.len() + 9 + length_bytes).next_multiple_of(64) - 8 - length_bytes;
    let text = format!("{fields}{}\n", " ".repeat(length - fields.len() - 1));
    [b"\x93NUMPY", &[version, 0][..], &length.to_le_bytes()[..length_bytes], text.as_bytes(), data].concat()
}

fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy_of_version(1, &format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}"), data)
}

/// With one space between words.
fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn an_array_is_shown_in_its_type_and_shape_and_saved_with_them() {
    let cases: [(&str, &str, &[u8], &str); 17] = [
        ("'|i1'", "(2,)", &[0xff, 0x80], "i8[2] [0] -2 -128"),
        ("'|b1'", "(2,)", &[0, 1], "u8[2] [0] 1 1"),
        ("'>u1'", "(1,)", &[0xff], "u8[1] [0] 254"),
        ("'<u2'", "(2, 1)", &[0, 1, 0xff, 0xff], "u16[2,1] [0] 257 [1] 65535"),
        ("'<i4'", "(1,)", &[0xff; 4], "i32[1] [0] -2"),
        ("'<u8'", "(1,)", &[0xff; 8], "u64[1] [0] 18446744073709551614"),
        ("'<f2'", "(2,)", &[1, 0x3c, 0, 0xfc], "f16[2] [0] 1.0 -inf"),
        ("'<f4'", "(1,)", &[1, 0, 0xc0, 0x3f], "f32[1] [0] 1.5"),
        ("'<f8'", "(1,)", &[1, 0, 0, 0, 0, 0, 4, 0xc0], "f64[1] [0] -2.5"),
        ("'<c8'", "(1,)", &[1, 0, 0x80, 0x3f, 0, 0, 0, 0x40], "f32[1,2] [0] 1.0 2.0"),
        ("'<i2'", "()", &[6, 0], "i16[] [0] 7"),
        ("'|u1'", "(2, 1, 2)", &[0, 2, 3, 4], "u8[2,1,2] [0,0] 1 2 [1,0] 3 4"),
        ("'|V2'", "(1,)", &[0, 2], "u8[1,2] [0] 1 2"),
        ("'<f1'", "(2,)", &[0x3c, 2], "u8[2] [0] 61 2"),
        ("'<V1'", "(2,)", &[0x38, 2], "u8[2] [0] 57 2"),
        ("'|S3'", "(1,)", b"abc", "u8[1,3] [0] 96 98 99"),
        ("[('x', '<u2'), ('y', '|u1', (2,))]", "(1,)", &[0, 2, 3, 4], "u8[1,4] [0] 1 2 3 4"),
    ];
    for (descr, shape, data, shown) in cases {
        let file = npy(descr, shape, data);
        assert_eq!(words(&flip("x.npy", &file, &[]).0.succeeds()), format!("argument 0: {shown}"));
        let (ran, scratch) = flip("x.npy", &file, &["--save", "0=y.npy"]);
        assert_eq!(ran.succeeds(), "");
        let flipped = [&[data[0] ^ 1], &data[1..]].concat();
        assert_eq!(std::fs::read(scratch.path().join("y.npy")).unwrap(), npy(descr, shape, &flipped), "{descr}");
    }
}

#[test]
fn each_version_of_the_format_is_read() {
    for version in 1..=3 {
        let file = npy_of_version(version, "{'shape': (2,), 'fortran_order': False, 'descr': '|u1'}", &[4, 9]);
        assert_eq!(words(&flip("X.NPY", &file, &[]).0.succeeds()), "argument 0: u8[2] [0] 5 9");
    }
}

#[test]
fn an_array_in_fortran_order_reaches_the_kernel_as_it_lies_and_keeps_its_order() {
    let file =
        |first| npy_of_version(1, "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3)}", &[first, 2, 3, 4, 5, 6]);
    assert_eq!(words(&flip("x.npy", &file(0), &[]).0.succeeds()), "argument 0: u8[3,2] [0] 1 2 [1] 3 4 [2] 5 6");
    let (ran, scratch) = flip("x.npy", &file(0), &["--save", "0=x.npy"]);
    ran.succeeds();
    assert_eq!(std::fs::read(scratch.path().join("x.npy")).unwrap(), file(1));
}

#[test]
fn an_array_that_a_kernel_would_misread_is_refused() {
    let whole = npy("'<i4'", "(2,)", &[0; 8]);
    for (file, text) in [
        (npy("'>i4'", "(1,)", &[0; 4]), "big-endian"),
        (npy("[('x', '<i2'), ('y', '>f2')]", "(1,)", &[0; 4]), "big-endian"),
        (npy("'|O'", "(1,)", &[0; 8]), "Python objects"),
        (whole[..whole.len() - 1].to_vec(), "promises 8 bytes of data, and it has 7"),
        ([&whole[..], &[0]].concat(), "promises 8 bytes of data, and it has 9"),
        (npy("'<i4'", "(4294967296, 4294967296, 4)", &[0; 4]), "shape is too large"),
        (npy("'<i4'", "(-1,)", &[0; 4]), "not in NumPy's format"),
        (npy("'<i3'", "(1,)", &[0; 3]), "not in NumPy's format"),
        (npy("'<i4'", "(4294967296, 4294967296, 0)", &[]), "shape is too large"),
        (npy("'<i4'", "(1,", &[0; 4]), "not in NumPy's format"),
        (whole[..20].to_vec(), "header is cut off"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "header is cut off"),
        (b"1,2,3\n".to_vec(), "not in NumPy's format"),
        (Vec::new(), "not in NumPy's format"),
    ] {
        let ran = flip("x.npy", &file, &[]).0.ends(2, text).ends(2, "x.npy");
        assert_eq!(ran.err.trim_end().lines().count(), 1, "{}", ran.err);
    }
    flip("x.npz", b"PK\x03\x04", &[]).0.ends(2, "not in NumPy's format");
}

#[test]
fn numpys_files_are_read_whatever_their_names_but_for_bin() {
    let file = npy("'|u1'", "(2,)", &[4, 9]);
    assert_eq!(words(&flip("data", &file, &[]).0.succeeds()), "argument 0: u8[2] [0] 5 9");
    assert!(flip("x.bin", &file, &[]).0.succeeds().starts_with(&format!("argument 0: u8[{}]", file.len())));
}

fn python(scratch: &Scratch, code: &str) -> String {
    let mut command = std::process::Command::new(support::frontends_python());
    support::run(command.current_dir(scratch.path()).arg("-c").arg(format!("import numpy; {code}"))).succeeds()
}

#[test]
fn archives_go_to_numpy_and_back() {
    let scratch = Scratch::new();
    scratch.write("flip.ptx", FLIP);
    python(
        &scratch,
        "x = numpy.int16([[6, 7]]); numpy.savez('one', x); numpy.savez_compressed('two', x=x, y=x + 2); \
         numpy.savez_compressed('large', numpy.zeros(1 << 21))",
    );
    let launch = |line: &str| run_in(&scratch, &[&["flip.ptx"], &line.split(' ').collect::<Vec<_>>()[..]].concat());
    assert_eq!(words(&launch("--arg @one.npz").succeeds()), "argument 0: i16[1,2] [0] 7 7");
    launch("--arg @two.npz").ends(2, "one of `:x`, `:y`");
    launch("--arg @two.npz:z").ends(2, "no array `z`");
    launch("--arg @large.npz --memory-limit 8").ends(2, "half of the memory limit");
    launch("--arg @two.npz:y --save 0=two.npz").ends(2, "would overwrite");
    launch("--arg @two.npz:y --extra f32[]:0.5 --save 0=out.npz --save 1=out.npz").succeeds();
    let saved = python(&scratch, "print([(k, v.dtype.name, v.tolist()) for k, v in numpy.load('out.npz').items()])");
    assert_eq!(saved.trim(), "[('arr_0', 'int16', [[9, 9]]), ('arr_1', 'float32', [0.5])]");
}

#[test]
fn ptxas_runs_only_if_the_command_names_it() {
    let scratch = Scratch::new();
    scratch.write("new.ptx", FLIP.replace("7.0", "9.4").replace("sm_70", "sm_90a"));
    scratch.write("exp.ll", include_str!("../ll-samples/normal-density.ll"));
    let launch = |line: &str| {
        let mut command = support::bare_ptxgen();
        support::run(
            command.env("PTXGEN_PTXAS", support::ptxas("12.9")).current_dir(scratch.path()).args(line.split(' ')),
        )
    };
    launch("run new.ptx --arg u8[1]").succeeds();
    launch("check new.ptx").ends(1, "9.4");
    launch(&format!("run new.ptx --arg u8[1] --ptxas {}", support::ptxas("12.9").display())).ends(1, "9.4");
    // libdevice is still found beside it.
    let said = launch("verify exp.ll -v --launches 1").ends(0, "beside the named ptxas").err;
    assert!(!said.contains("ptxas 12.9 at"), "{said}");
}

#[test]
fn an_empty_array_is_a_buffer_without_bytes() {
    for (name, file) in
        [("x.npy", npy("'<f4'", "(0, 3)", &[])), ("x.npy", npy("'|S0'", "(2,)", &[])), ("x.bin", Vec::new())]
    {
        flip(name, &file, &[]).0.ends(1, "out-of-bounds");
    }
}

#[test]
fn a_buffer_from_the_command_line_is_saved_as_an_array_and_as_bytes() {
    let scratch = Scratch::new();
    scratch.write("flip.ptx", FLIP);
    for (spec, descr, shape, data) in [
        ("i16[2,2]:0,-1,2,3", "'<i2'", &[2, 2][..], &[1, 0, 0xff, 0xff, 2, 0, 3, 0][..]),
        ("f32[1]", "'<f4'", &[1], &[1, 0, 0, 0]),
        ("bf16[]:1,-2", "'|V2'", &[2], &[0x81, 0x3f, 0, 0xc0]),
    ] {
        run_in(&scratch, &["flip.ptx", "--arg", spec, "--save", "0=y.npy", "--save", "0=y.bin"]).succeeds();
        assert_eq!(std::fs::read(scratch.path().join("y.bin")).unwrap(), data);
        let file = std::fs::read(scratch.path().join("y.npy")).unwrap();
        let mut rest = &file[..];
        let header = npyz::NpyHeader::from_reader(&mut rest).unwrap();
        assert_eq!((header.dtype().descr().as_str(), header.shape(), rest), (descr, shape, data));
        assert_eq!((file.len() - data.len()) % 64, 0);
    }
}

#[test]
fn results_are_saved_after_a_finding_that_does_not_end_the_launch() {
    let (ran, scratch) = flip("x.bin", &[4, 9], &["--grid", "3", "-j1", "--save", "0=y.bin"]);
    ran.ends(1, "data-race");
    assert_eq!(std::fs::read(scratch.path().join("y.bin")).unwrap(), [5, 9]);
}

#[test]
fn nothing_is_saved_after_a_fault_that_ends_the_launch_or_over_an_input() {
    let (_, scratch) = flip("x.bin", &[0], &[]);
    run_in(&scratch, &["flip.ptx", "--arg", "null", "--extra", "u8[1]", "--save", "1=y.bin"]).ends(1, "out-of-bounds");
    run_in(&scratch, &["flip.ptx", "--arg", "u8[1]", "--save", "0=flip.ptx"]).ends(2, "flip.ptx");
    run_in(&scratch, &["flip.ptx", "--arg", "u8[1]", "--save", "1=y.bin"]).ends(2, "argument 1 is no buffer");
    run_in(&scratch, &["flip.ptx", "--arg", "@missing.bin"]).ends(2, "missing.bin");
    assert_eq!(scratch.names(), ["flip.ptx", "x.bin"]);
    assert_eq!(std::fs::read_to_string(scratch.path().join("flip.ptx")).unwrap(), FLIP);
}

#[test]
fn paths_may_have_spaces_accents_and_the_signs_of_the_flags() {
    let scratch = Scratch::new();
    let kernel = scratch.write("mon été/flip it.ptx", FLIP);
    let data = scratch.write("données: [1]=a.bin", [6, 6]);
    let argument = format!("@{}", data.display());
    let save = "0=mon été/résultat=1.bin";
    run_in(&scratch, &[kernel.to_str().unwrap(), "--arg", &argument, "--save", save]).succeeds();
    assert_eq!(std::fs::read(scratch.path().join(&save[2..])).unwrap(), [7, 6]);
}

#[test]
fn text_as_windows_saves_it_runs_and_keeps_its_lines() {
    let scratch = Scratch::new();
    let crlf = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    scratch.write("scale.ll", crlf(SCALE));
    let launch = ["scale.ll", "--arg", "i32:3", "--arg", "i32[]:5", "--arg", "i32[1]", "--arg", "null"];
    assert_eq!(words(&run_in(&scratch, &launch).succeeds()), "by 3 argument 2: i32[1] [0] 15");
    scratch.write("flip.ptx", FLIP.replace('\n', "\r\n"));
    let traced = run_in(&scratch, &["flip.ptx", "--arg", "u8[1]", "--trace", "0"]).ends(0, "");
    assert!(words(&traced.out).ends_with("u8[1] [0] 1") && !(traced.out + &traced.err).contains('\r'));
    run_in(&scratch, &["flip.ptx", "--arg", "null"]).ends(1, "flip.ptx:9:5");
}

#[test]
fn the_kernel_may_come_from_standard_input() {
    let scratch = Scratch::new();
    let kernel = std::fs::File::open(scratch.write("flip.ptx", FLIP)).unwrap();
    let ran = support::run(support::ptxgen().args(["run", "-", "--arg", "u8[]:8"]).stdin(kernel));
    assert_eq!(words(&ran.succeeds()), "argument 0: u8[1] [0] 9");
}

fn execute(name: &str, text: &str, launch: &Launch, arguments: &mut [Argument<'_>]) -> Result<Execution, Error> {
    let mut options = Options::default();
    options.worker = Some(env!("CARGO_BIN_EXE_ptxgen").into());
    ptxgen::run([Input::new(name, text)?], launch, arguments, &options)
}

fn block_of(threads: u32) -> Launch {
    let mut launch = Launch::default();
    launch.block = Some([threads, 1, 1]);
    launch
}

#[test]
fn the_library_runs_ir_on_slices() {
    let mut from = [1, -2];
    let mut to = [0, 0, 9];
    let mut launch = block_of(2);
    launch.trace = Some(1);
    let arguments = &mut [Argument::value(-3), Argument::buffer(&mut from), Argument::buffer(&mut to), Argument::Null];
    let execution = execute("scale.ll", SCALE, &launch, arguments).unwrap();
    assert_eq!(execution.outcome().status(), Status::Success);
    assert_eq!((from, to), ([1, -2], [-3, 6, 9]));
    assert_eq!([0, 1, 2, 3, 4].map(|number| execution.has_changed(number)), [false, false, true, false, false]);
    assert_eq!(execution.printed(), b"by -3\nby -3\n");
    assert!(execution.trace().contains("mul.lo.s32"), "{}", execution.trace());
}

#[test]
fn a_fault_of_the_kernel_is_a_finding_and_one_of_the_launch_an_error() {
    let mut data = [0u8; 4];
    let execution = execute("flip.ptx", FLIP, &block_of(5), &mut [Argument::buffer(&mut data)]).unwrap();
    let [load, _store] = execution.outcome().diagnostics() else { panic!("{execution:?}") };
    assert_eq!((load.rule(), execution.outcome().location(load).unwrap().line), (Rule::OutOfBounds, 9));
    assert!(execution.has_results() && data == [1; 4]);
    for (threads, mut arguments) in [(1, vec![]), (1, vec![Argument::value(0u32)]), (1025, vec![Argument::Null])] {
        assert!(matches!(execute("flip.ptx", FLIP, &block_of(threads), &mut arguments), Err(Error::Launch { .. })));
    }
}

#[test]
fn no_ticket_is_drawn_twice_and_one_core_draws_them_in_one_order() {
    let draw = |jobs| {
        let mut order = vec![0u32; 96 * 200];
        let mut launch = block_of(96);
        let mut options = Options::default();
        launch.grid = Some([200, 1, 1]);
        options.jobs = NonZeroUsize::new(jobs);
        let input = Input::new("tickets.ptx", TICKETS).unwrap();
        let execution = ptxgen::run([input], &launch, &mut [Argument::buffer(&mut order)], &options).unwrap();
        assert_eq!(execution.outcome().status(), Status::Success);
        order
    };
    assert!(draw(1) == draw(1));
    for mut order in [draw(1), draw(4)] {
        order.sort_unstable();
        assert!(order.into_iter().eq(0..96 * 200));
    }
}

/// The backend describes the frames to `run` in lines of the PTX, which must leave no trace.
#[test]
fn the_ptx_that_runs_is_what_compile_writes() {
    let scratch = Scratch::new();
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] || cat >seen.ptx\nexec {:?} \"$@\" <seen.ptx\n",
        support::ptxas("12.9")
    );
    let ptxas = scratch.write_program("ptxas", &script);
    scratch.write("seen.ptx", "");
    let launches =
        [("local-overrun.ll", "--kernel constant --arg 0"), ("local-coloured.ll", "--arg 0 --arg 0 --arg 0")];
    for (name, launch) in launches {
        let input = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/run").join(name);
        for flag in ["-O0", "-O3", "--piece-size=1"] {
            let compiled = support::run(support::ptxgen().arg(&input).arg(flag)).succeeds();
            let mut command = support::ptxgen();
            command.current_dir(scratch.path()).arg("run").arg(&input).arg(flag).args(launch.split(' '));
            // With an option of the user's, ptxas gets the whole text and not its parts.
            support::run(command.arg("--ptxas-arg=-O3").arg("--ptxas").arg(&ptxas)).succeeds();
            assert_eq!(std::fs::read_to_string(scratch.path().join("seen.ptx")).unwrap(), compiled, "{name} {flag}");
        }
    }
}
