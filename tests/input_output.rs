//! Inputs as users save them, and outputs that are never left half written.

mod support;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use support::{KERNEL, Scratch, ptxgen, run};

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn bitcode(scratch: &Scratch, text: &str) -> Vec<u8> {
    let source = scratch.write("source.ll", text);
    run(support::llvm_tool("llvm-as").arg("-disable-verify").arg(&source)).succeeds();
    fs::read(source.with_extension("bc")).expect("llvm-as wrote it")
}

#[test]
fn every_form_of_a_module_gives_the_same_ptx_from_a_file_and_from_standard_input() {
    let scratch = Scratch::new();
    let text = format!("; größe\n@s = global [2 x i8] c\"é\"\n{KERNEL}");
    let clean = run(ptxgen().arg(scratch.write("clean.ll", &text))).succeeds();
    assert!(clean.contains("{195, 169}"), "{clean}");
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let forms = [
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        [b"; gr\xf6\xdfe\n", text.trim_end().as_bytes()].concat(),
        bitcode(&scratch, &text),
    ];
    for form in forms {
        let path = scratch.write("mön dule", form);
        assert_eq!(run(ptxgen().arg(&path)).succeeds(), clean);
        assert_eq!(run(ptxgen().arg("-").stdin(fs::File::open(&path).unwrap())).succeeds(), clean);
    }
}

#[test]
fn what_cannot_be_read_gets_a_message_that_names_the_cause() {
    let scratch = Scratch::new();
    let whole = bitcode(&scratch, KERNEL);
    let deep = format!("@g = global {}i8{} zeroinitializer", "[1 x ".repeat(100_000), "]".repeat(100_000));
    let undominated = "define i32 @f() {\n %a = add i32 %b, 1\n %b = add i32 %a, 1\n ret i32 %b\n}";
    for (bytes, cause) in [
        (utf16(KERNEL, u16::to_le_bytes), "UTF-16 without a byte order mark"),
        (b"\x7fELF\x02\x01\x01\0\0\0".to_vec(), "is a binary file"),
        (whole[..whole.len() / 8 * 4].to_vec(), "error[invalid-bitcode]"),
        (deep.into_bytes(), "error[nesting-limit]"),
        (bitcode(&scratch, undominated), "at `%b = add i32 %a, 1`"),
    ] {
        run(ptxgen().arg(scratch.write("input", bytes))).ends(1, cause);
    }
    run(ptxgen().arg(scratch.path().join("absent.ll"))).ends(2, "No such file");
    run(ptxgen().arg(scratch.path())).ends(2, "Is a directory");
    run(ptxgen().arg(scratch.write("k.ptx", ".version 7.0"))).ends(2, "`ptxgen check` takes PTX");

    let huge = scratch.write("huge.ll", "");
    fs::File::options().write(true).open(&huge).unwrap().set_len(2 << 30).unwrap();
    run(ptxgen().arg(huge)).ends(2, "limit of 1 GiB");
}

#[test]
fn a_failed_run_leaves_the_old_output_and_nothing_else() {
    let scratch = Scratch::new();
    let output = scratch.write("out.ptx", "old");
    run(ptxgen().arg(scratch.write("bad.ll", "define")).arg("-o").arg(&output)).ends(1, "ir-syntax");
    assert_eq!(fs::read_to_string(&output).unwrap(), "old");
    assert_eq!(scratch.names(), ["bad.ll", "out.ptx"]);
}

#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    let scratch = Scratch::new();
    let input = scratch.write("k.ll", KERNEL);
    let real = scratch.write("real.ptx", "old");
    let link = scratch.path().join("link.ptx");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.ptx", &link).unwrap();
    run(ptxgen().arg(&input).arg("-o").arg(&link)).succeeds();
    assert!(link.is_symlink() && fs::read_to_string(&real).unwrap().contains(".entry k"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(scratch.names(), ["k.ll", "link.ptx", "real.ptx"]);
}

#[test]
fn an_output_that_cannot_be_written_is_status_2() {
    let scratch = Scratch::new();
    let input = scratch.write("k.ll", KERNEL);
    run(ptxgen().arg(&input).args(["-o", "/dev/full"])).ends(2, "No space left");
    run(ptxgen().arg(&input).arg("-o").arg(scratch.path().join("absent/out.ptx"))).ends(2, "cannot write");
    run(ptxgen().arg(&input).arg("-o").arg(&input)).ends(2, "would overwrite the input");
    assert_eq!(fs::read_to_string(&input).unwrap(), KERNEL);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(run(ptxgen().arg(scratch.write("k.ll", KERNEL)).stdout(writer)).ends(0, "").err, "");
}

#[test]
fn check_searches_folders_and_reports_every_file() {
    let scratch = Scratch::new();
    run(ptxgen().arg("check").arg(scratch.path())).ends(2, "found no .ll, .bc, .ptx or .launch file");
    scratch.write("good.ll", KERNEL);
    scratch.write("notes.txt", "not IR");
    assert!(run(ptxgen().arg("check").arg(scratch.path())).succeeds().starts_with("checked 1 file: 1 passed"));
    scratch.write("a/bad.ll", "define");
    scratch.write("b/bad.ptx", ".version 7.0\n.target sm_60\n.global .align 3 .b8 x;");
    run(ptxgen().arg("check").arg(scratch.path())).ends(1, "a/bad.ll:1:7").ends(1, "b/bad.ptx:3:");
}
