//! Whatever happens to the worker becomes a diagnostic, and nothing outlives ptxgen.

mod support;

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use support::{KERNEL, Ran, Scratch, ptxgen, run};

/// ptxgen on a function that keeps the backend busy for minutes.
fn busy(scratch: &Scratch) -> Command {
    let stores: String =
        (0..20).map(|index| format!("  store volatile <16384 x i8> %v, ptr %p, align 1 ; {index}\n")).collect();
    let text =
        format!("define void @slow(ptr %p) {{\n  %v = load <16384 x i8>, ptr %p, align 1\n{stores}  ret void\n}}\n");
    let mut command = ptxgen();
    command.arg(scratch.write("slow.ll", text)).arg("-o").arg(scratch.path().join("out.ptx"));
    command.env("TMPDIR", scratch.path()).stderr(Stdio::piped());
    command
}

fn wait_for<T>(mut condition: impl FnMut() -> Option<T>) -> T {
    let mut tries = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
    tries.find_map(|_| condition()).expect("the condition comes true")
}

/// The fields of a process's `stat` that follow its name: state, parent and so on.
fn stat(pid: i32) -> Option<Vec<String>> {
    let text = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(text.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect())
}

/// A child of `parent` that has had at least that many hundredths of a second.
fn child_of(parent: &Child, ticks: u32) -> Pid {
    wait_for(|| {
        let mut pids =
            std::fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let is_it = |fields: Vec<String>| {
            fields[1] == parent.id().to_string() && fields[11].parse().is_ok_and(|used: u32| used >= ticks)
        };
        Pid::from_raw(pids.find(|&pid| stat(pid).is_some_and(is_it))?)
    })
}

fn wait_until_gone(pid: Pid) {
    wait_for(|| stat(pid.as_raw_pid()).is_none_or(|fields| fields[0] == "Z").then_some(()));
}

#[test]
fn a_hang_becomes_a_diagnostic_with_its_stage_and_function() {
    let scratch = Scratch::new();
    run(busy(&scratch).args(["--time-limit", "2"]))
        .ends(3, "error[time-limit]: LLVM ran past the time limit of 2 s while generating code")
        .ends(3, "slow.ll:1:13");
    assert_eq!(scratch.names(), ["slow.ll"]);
}

#[test]
fn too_much_memory_becomes_a_diagnostic() {
    let scratch = Scratch::new();
    run(busy(&scratch).args(["--memory-limit", "40"]))
        .ends(3, "error[memory-limit]: LLVM went past the memory limit of 40 MiB");
}

#[test]
fn a_signal_becomes_a_diagnostic() {
    let scratch = Scratch::new();
    let parent = busy(&scratch).args(["--ptx-version", "7.0"]).spawn().unwrap();
    kill_process(child_of(&parent, 30), Signal::KILL).unwrap();
    Ran::from(parent.wait_with_output().unwrap())
        .ends(3, "error[llvm-crash]: LLVM was killed, perhaps for lack of memory while generating code");
}

#[test]
fn a_stack_overflow_becomes_a_diagnostic() {
    // Each node refers to the one before, so LLVM recurses though no bracket nests.
    let chain: String = (1..=1_000_000).map(|index| format!("!{index}=!{{!{}}}\n", index - 1)).collect();
    let scratch = Scratch::new();
    let input = scratch.write("chain.ll", format!("!0=!{{}}\n{chain}!root=!{{!1000000}}\n"));
    run(ptxgen().arg(input)).ends(3, "error[llvm-crash]: LLVM overflowed its stack while verifying");
}

#[test]
fn an_interrupt_leaves_no_worker_and_no_file() {
    for signal in [Signal::INT, Signal::KILL] {
        let scratch = Scratch::new();
        let mut parent = busy(&scratch).spawn().unwrap();
        let worker = child_of(&parent, 1);
        // A shell starts its background jobs with SIGINT ignored, and they pass that on.
        kill_process(Pid::from_child(&parent), signal)
            .and(kill_process(Pid::from_child(&parent), Signal::TERM))
            .unwrap();
        assert_eq!(parent.wait().unwrap().code(), None);
        wait_until_gone(worker);
        assert_eq!(scratch.names(), ["slow.ll"]);
    }
}

/// ptxgen with a ptxas that gives its version, and on any real work does as `script` says.
fn with_mock_ptxas(scratch: &Scratch, script: &str) -> Command {
    let text = format!("#!/bin/sh\n[ \"$1\" != --version ] || exec echo 'release 12.9, V12.9.0'\n{script}\n");
    let mut command = ptxgen();
    command.arg(scratch.write("k.ll", KERNEL)).env("PTXGEN_PTXAS", scratch.write_program("ptxas", &text));
    command.env("TMPDIR", scratch.path()).env("PATH", "/usr/bin:/bin");
    command
}

#[test]
fn an_interrupt_leaves_no_ptxas_and_no_file() {
    let scratch = Scratch::new();
    let mut parent = with_mock_ptxas(&scratch, "while :; do :; done").spawn().unwrap();
    let ptxas = child_of(&parent, 30);
    kill_process(Pid::from_child(&parent), Signal::TERM).unwrap();
    parent.wait().unwrap();
    wait_until_gone(ptxas);
    assert_eq!(scratch.names(), ["k.ll", "ptxas", "ptxas.sh"]);
}

#[test]
fn a_ptxas_that_hangs_or_crashes_becomes_a_diagnostic() {
    let scratch = Scratch::new();
    run(with_mock_ptxas(&scratch, "exec sleep 60").args(["--time-limit", "2"]))
        .ends(3, "ptxas 12.9 ran past the time limit");
    run(&mut with_mock_ptxas(&scratch, "kill -SEGV $$"))
        .ends(3, "error[ptxas-crash]: ptxas 12.9 crashed with a segmentation fault");
    let refusal = "echo 'ptxas /proc/self/fd/0, line 5; error   : Not today' >&2; exit 255";
    run(&mut with_mock_ptxas(&scratch, refusal)).ends(1, "error[ptxas]: Not today").ends(1, "k.ll>:5:1");
    run(&mut with_mock_ptxas(&scratch, "exit 0")).ends(2, "wrote no cubin");
    run(&mut with_mock_ptxas(&scratch, "exec yes 'ptxas warning : again' >&2")).ends(2, "printed more than 16 MiB");
    run(with_mock_ptxas(&scratch, "exec yes").args(["--memory-limit", "200"])).ends(3, "past the memory limit");
}

#[test]
fn no_child_of_ptxas_outlives_the_run() {
    // The child holds the pipe of standard error open.
    for (rest, signal) in [("wait", None), ("exit 255", None), ("wait", Some(Signal::KILL))] {
        let scratch = Scratch::new();
        let mut command = with_mock_ptxas(&scratch, &format!("sleep 600 &\necho $! >pid\n{rest}"));
        command.current_dir(scratch.path()).stderr(Stdio::null());
        let mut parent = command.args(["--time-limit", if signal.is_some() { "600" } else { "3" }]).spawn().unwrap();
        let child = wait_for(|| std::fs::read_to_string(scratch.path().join("pid")).ok()?.trim().parse().ok());
        signal.inspect(|&signal| kill_process(Pid::from_child(&parent), signal).unwrap());
        assert_eq!(parent.wait().unwrap().code(), signal.is_none().then_some(3));
        wait_until_gone(Pid::from_raw(child).unwrap());
    }
}

#[test]
fn a_run_without_a_verdict_is_never_accepted_by_a_baseline() {
    let scratch = Scratch::new();
    let check = |script, more: &[&str]| {
        let mock = with_mock_ptxas(&scratch, script);
        let mut command = ptxgen();
        command.envs(mock.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(scratch.path());
        run(command.args(["check", "k.ll", "--baseline", "b.json"]).args(more))
    };
    let baseline = || std::fs::read_to_string(scratch.path().join("b.json")).unwrap();
    check("", &["--update-baseline", "--ptxas", "off"]).succeeds();
    let before = baseline();
    check("kill -SEGV $$", &["--update-baseline"]).ends(3, "ptxas-crash");
    assert_eq!(baseline(), before);
    // An earlier release stored such findings.
    let stored = "\"findings\": [\"error[time-limit]: ptxas 12.9 ran past the time limit of 2 s on <PTX of FILE>\"]";
    scratch.write("b.json", before.replace("\"findings\": []", stored).replace("\"version\": 2", "\"version\": 1"));
    assert_ne!(baseline(), before);
    check("exec sleep 60", &["--time-limit", "2"]).ends(3, "time limit of 2 s on <PTX of k.ll>");
}

#[test]
fn a_limit_of_the_shell_is_named() {
    let scratch = Scratch::new();
    scratch.write("k.ll", (0..20).map(|number| KERNEL.replace("@k", &format!("@k{number}"))).collect::<String>());
    // Its value alone takes 512 MiB.
    scratch.write("huge.ll", "define i8 @f() {\n%v = shufflevector <1 x i8> <i8 1>, <1 x i8> poison, <134217728 x i32> zeroinitializer\nret i8 0\n}");
    let under = |limit: &str, arguments: &str| {
        let script = format!("ulimit {limit}; exec \"$0\" --ptxas off {arguments}");
        run(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_ptxgen")]).current_dir(scratch.path()))
    };
    assert!(under("-f 1", "k.ll").succeeds().contains(".entry k19"));
    under("-f 1", "k.ll -o k.ptx").ends(2, "`ulimit -f`");
    under("-v 700000", "huge.ll").ends(3, "error[memory-limit]: LLVM ran out of memory");
}
