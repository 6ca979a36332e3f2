//! The command as a process: its streams, its status, its signals, and what is left of it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::support::{Ran, Scratch, run};
use crate::{cuda_program, exec, exec_command, ptxgen};

#[test]
fn its_streams_and_its_status_are_its_own() {
    let scratch = Scratch::new();
    let mut command = exec_command(&[], "sh", &["-c", r#"cat; echo "$1 $2" >&2; exit 7"#, "sh", "@x", "-mcpu=é"]);
    let ran = run(command.stdin(std::fs::File::open(scratch.write("in", "text\x1b\n")).unwrap()));
    assert_eq!((ran.status, &ran.out[..]), (Some(7), "text\x1b\n"));
    assert_eq!(ran.err, "@x -mcpu=é\nptxgen: the command never touched the device; 0 errors, 0 warnings\n");
}

#[test]
fn a_command_that_cannot_start_is_the_users_fault() {
    exec(&[], "./no such program", &[]).ends(2, "cannot run `./no such program`");
}

#[test]
fn a_crash_loses_no_finding() {
    let ran = exec(&[], cuda_program("faults", &[]), &["crash"]).ends(128 + 9, "signal 9 has ended the command");
    assert!(ran.err.contains("error[data-race]"), "{}", ran.err);
}

#[test]
fn a_signal_reaches_the_command_and_the_findings_follow() {
    for (signal, number) in [("-TERM", 15), ("-INT", 2)] {
        let mut command = exec_command(&[], cuda_program("faults", &[]), &["wait"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        run(Command::new("sh").args(["-c", r#"kill "$@""#, "sh", signal, &child.id().to_string()])).succeeds();
        Ran::from(child.wait_with_output().unwrap()).ends(128 + number, "error[data-race]");
    }
}

#[test]
fn it_leaves_nothing_behind_and_takes_any_temporary_folder() {
    let scratch = Scratch::new();
    let script = r#""$0" race fixed >&2 && echo "$PTXGEN_SESSION""#;
    let mut command = exec_command(&[], "sh", &["-c", script, cuda_program("faults", &[]).to_str().unwrap()]);
    let folder = run(command.env("TMPDIR", scratch.path())).ends(0, "1 launch").out;
    assert!(folder.starts_with('/') && !std::path::Path::new(folder.trim()).exists(), "{folder}");
    assert_eq!(scratch.names(), Vec::<String>::new());
}

#[test]
fn without_its_libraries_it_says_how_to_get_them() {
    let scratch = Scratch::new();
    run(exec_command(&[], "true", &[]).env("PTXGEN_LIBRARIES", scratch.path())).ends(2, "`scripts/build`");
    assert!(
        run(ptxgen().arg("doctor").env("PTXGEN_LIBRARIES", scratch.path())).succeeds().contains("libraries  not found")
    );
    assert!(run(ptxgen().arg("doctor")).succeeds().contains("for `exec`"));
}
