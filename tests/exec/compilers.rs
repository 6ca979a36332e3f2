//! libNVVM, nvJitLink, NVRTC and ptxas, as Numba and Triton use them.

use crate::support::{Ran, Scratch, assemble, frontends_python, run};
use crate::{exec, exec_command, line_of, rules, source};

fn python(flags: &[&str], arguments: &[&str]) -> Ran {
    exec(flags, frontends_python(), arguments)
}

#[test]
fn numba_runs_and_its_kernels_agree_with_their_ir() {
    python(&["--verify"], &["numba_kernels.py", "right"]).ends(0, "3 kernels agree with their IR, 0 differ, and for 0");
}

#[test]
fn a_finding_names_the_test_and_the_line_of_python() {
    let ran = python(&[], &["-m", "pytest", "-q", "-p", "no:cacheprovider", "numba_kernels.py"]).ends(1, "; 1 error");
    assert!(ran.out.contains("2 passed"), "{}", ran.out);
    assert_eq!(rules(&ran), ["data-race"]);
    for text in [&line_of("numba_kernels.py", "races"), "reverse`", "numba_kernels.py::test_floats` and `"] {
        assert!(ran.err.contains(text), "{text}:\n{}", ran.err);
    }
}

#[test]
fn a_baseline_holds_when_other_tests_run_first() {
    let scratch = Scratch::new();
    let baseline = format!("--baseline={}", scratch.path().join("baseline.json").display());
    python(&[&baseline, "--update-baseline"], &["numba_kernels.py", "test_integers"]).ends(0, "1 excused");
    python(&[&baseline], &["numba_kernels.py", "right", "test_integers"]).ends(0, "1 excused");
}

#[test]
fn libnvvm_takes_its_options_and_refuses_others() {
    python(&[], &["libnvvm.py"]).ends(0, "never touched the device");
}

#[test]
fn libnvvm_alone_gives_what_nvidias_tools_take() {
    let ran = python(&["--only-nvvm"], &["libnvvm.py", "alone"]).ends(0, "in the place of libNVVM");
    assert!(ran.out.contains("LLVM NVPTX Back-End"), "{}", ran.out);
    assemble(&ran.out, "12.9", false).succeeds();
}

#[test]
fn nothing_that_it_makes_gets_into_a_cache_of_a_real_run() {
    let scratch = Scratch::new();
    let mut command = exec_command(&[], frontends_python(), &["triton_kernel.py"]);
    run(command.env("HOME", scratch.path()).env("TRITON_CACHE_DIR", scratch.path())).ends(0, "1 launch of 1 kernel");
    assert_eq!(scratch.names(), Vec::<String>::new());

    // Numba keys its cache on this.
    let script = "from numba.cuda.cudadrv import runtime; print(runtime.get_version())";
    let real =
        run(std::process::Command::new(frontends_python()).args(["-c", script]).current_dir(source(""))).succeeds();
    assert_ne!(python(&[], &["-c", script]).succeeds(), real);
}
