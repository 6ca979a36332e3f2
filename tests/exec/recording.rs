//! Launches that `--record` has kept, under `run`, `verify` and `check`.

use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use crate::support::{Ran, Scratch, frontends_python, run};
use crate::{cuda_program, exec, line_of, ptxgen};

/// The files of one kernel.
fn launches(scratch: &Scratch, kernel: &str) -> Vec<PathBuf> {
    let names = scratch.names().into_iter().filter(|name| name.contains(&format!("{kernel}-")));
    names.map(|name| scratch.path().join(name)).collect()
}

fn record(part: &str) -> Scratch {
    let scratch = Scratch::new();
    let ran = exec(&["--record", scratch.path().to_str().unwrap()], cuda_program("faults", &[]), &[part]);
    assert!(ran.err.contains("ptxgen: recorded"), "{}", ran.err);
    scratch
}

fn replay(command: &str, file: &Path, flags: &[&str]) -> Ran {
    run(ptxgen().arg(command).arg(file).args(flags))
}

/// A copy of a launch with one member changed.
fn edited(file: &Path, member: &str, edit: impl Fn(String) -> String) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(file).unwrap()).unwrap();
    let mut copy = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in Vec::from_iter(archive.file_names().map(|name| name.unwrap().into_owned())) {
        let mut bytes = Vec::new();
        archive.by_name(&name).unwrap().read_to_end(&mut bytes).unwrap();
        copy.start_file(&name, zip::write::SimpleFileOptions::default()).unwrap();
        copy.write_all(&if name == member { edit(String::from_utf8(bytes).unwrap()).into() } else { bytes }).unwrap();
    }
    copy.finish().unwrap().into_inner()
}

#[test]
fn a_texture_comes_back_with_its_array() {
    let scratch = Scratch::new();
    exec(&["--record", scratch.path().to_str().unwrap()], cuda_program("runtime_textures", &[]), &[]).succeeds();
    let [file] = &launches(&scratch, "sample_level")[..] else { panic!("{:?}", scratch.names()) };
    let ten = 10f32.to_le_bytes().map(|byte| byte.to_string());
    let shown = replay("run", file, &[]).succeeds();
    assert!(shown.split_whitespace().collect::<Vec<_>>().windows(4).any(|words| words == ten), "{shown}");
}

#[test]
fn pointers_in_memory_and_variables_come_back() {
    let scratch = record("list");
    let [file] = &launches(&scratch, "walk")[..] else { panic!("{:?}", scratch.names()) };
    assert!(replay("run", file, &[]).succeeds().starts_with("sum 1060\n"));
    replay("verify", file, &[]).ends(2, "holds no IR");
    replay("run", file, &["--arg", "1"]).ends(2, "has its own arguments");
}

#[test]
fn a_replay_finds_what_the_program_has_shown() {
    for (part, kernel, rule, mark) in
        [("race", "reverse", "data-race", "reverses"), ("unwritten", "test", "undefined-value", "tests")]
    {
        let scratch = record(part);
        for ran in [replay("run", &launches(&scratch, kernel)[0], &[]), replay("check", scratch.path(), &[])] {
            assert!(ran.ends(1, &format!("error[{rule}]")).err.contains(&line_of("faults.cu", mark)));
        }
        let baseline = format!("--baseline={}", scratch.path().join("baseline.json").display());
        replay("check", scratch.path(), &[&baseline, "--update-baseline"]).succeeds();
        assert!(replay("check", scratch.path(), &[&baseline]).succeeds().contains("1 more in the baseline"));
    }
}

#[test]
fn verify_takes_the_recorded_ir_and_finds_a_planted_fault() {
    let scratch = Scratch::new();
    exec(&["--record", scratch.path().to_str().unwrap()], frontends_python(), &["numba_kernels.py", "right"])
        .succeeds();
    let file = &launches(&scratch, "saxpy")[0];
    assert!(replay("verify", file, &[]).succeeds().contains("agrees"));
    assert!(replay("check", scratch.path(), &["--verify", "--deny=warnings"]).succeeds().contains("0 failed"));

    let other = Scratch::new();
    edited(file, "0.ptx", |ptx| {
        assert!(ptx.contains("fma.rn.f32"));
        other.write("wrong.ptx", ptx.replace("fma.rn.f32", "fma.rn.sat.f32"));
        ptx
    });
    let against = other.path().join("wrong.ptx");
    replay("verify", file, &["--against", against.to_str().unwrap()]).ends(1, "error[wrong-code]");
}

#[test]
fn a_file_of_version_1_opens() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/version-1.launch");
    assert!(replay("run", &file, &[]).succeeds().contains("6"));
    assert!(replay("verify", &file, &[]).succeeds().contains("agrees"));

    let scratch = Scratch::new();
    let later = edited(&file, "launch.json", |text| text.replace("\"version\": 1", "\"version\": 99"));
    replay("run", &scratch.write("later.launch", later), &[]).ends(2, "its version is 99");
    let nowhere = edited(&file, "launch.json", |text| text.replacen("\"address\": ", "\"address\": 99999", 1));
    replay("run", &scratch.write("nowhere.launch", nowhere), &[]).ends(2, "no room");
    let bytes = std::fs::read(file).unwrap();
    replay("run", &scratch.write("cut.launch", &bytes[..bytes.len() / 2]), &[]).ends(2, "it is no recorded launch");
}
