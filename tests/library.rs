//! The library as a caller with several threads uses it.

mod support;

use ptxgen::{Error, Input, Options, PtxasChoice, Rule, Severity, Status};

fn options() -> Options {
    let mut options = Options::default();
    options.ptxas = PtxasChoice::Off;
    options.worker = Some(env!("CARGO_BIN_EXE_ptxgen").into());
    options
}

#[test]
fn threads_compile_side_by_side_for_different_gpus() {
    std::thread::scope(|scope| {
        for gpu in ["sm_60", "sm_75", "sm_80", "sm_90a"] {
            scope.spawn(move || {
                let mut options = options();
                options.arch = Some(gpu.parse().unwrap());
                let outcome = ptxgen::compile([Input::new("k.ll", support::KERNEL).unwrap()], &options).unwrap();
                assert_eq!(outcome.status(), Status::Success);
                assert!(str::from_utf8(outcome.output().unwrap()).unwrap().contains(&format!(".target {gpu}\n")));
            });
        }
    });
}

#[test]
fn a_fault_in_the_input_is_a_finding_with_a_place() {
    let outcome = ptxgen::compile([Input::new("k.ll", "\ndefine nothing").unwrap()], &options()).unwrap();
    let [finding] = outcome.diagnostics() else { panic!("{outcome:?}") };
    assert_eq!((outcome.status(), outcome.output()), (Status::Rejected, None));
    assert_eq!((finding.rule(), finding.severity()), (Rule::IrSyntax, Severity::Error));
    assert_eq!(outcome.location(finding).unwrap().to_string(), "k.ll:2:8");
}

#[test]
fn check_judges_each_input_alone() {
    let options = options();
    let inputs = [Input::new("k.ll", support::KERNEL), Input::new("k.ptx", ".version 7.0\n.target sm_60\n;")];
    let statuses: Vec<_> = ptxgen::check(inputs, &options).unwrap().map(|outcome| outcome.unwrap().status()).collect();
    assert_eq!(statuses, [Status::Success, Status::Rejected]);
}

#[test]
fn the_gate_checks_files_side_by_side_without_forking() {
    let scratch = support::Scratch::new();
    let names = ["a.ll", "b.ll", "c.ll", "d.ll"];
    for name in names {
        scratch.write(name, if name == "c.ll" { "define nothing" } else { support::KERNEL });
    }
    let request = ptxgen::gate::Request {
        paths: vec![scratch.path().into()],
        options: options(),
        no_config: true,
        ..Default::default()
    };
    let mut findings = Vec::new();
    let report = |file: ptxgen::report::FileReport| {
        findings.push(file.records().count());
        Ok(())
    };
    ptxgen::gate::run(&request, report, |_| {}).unwrap();
    assert_eq!(findings, [0, 0, 1, 0]);
}

#[test]
fn a_worker_refuses_the_job_of_another_build() {
    let ask = |build: &str| support::run(support::ptxgen().arg(format!("--ptxgen-worker={build}")));
    ask(env!("CARGO_PKG_VERSION")).ends(1, "and its caller is build");
    assert_eq!(ask(env!("PTXGEN_BUILD_ID")).err, "");
}

#[test]
fn a_worker_that_is_not_ptxgen_is_an_error() {
    let mut options = options();
    options.worker = Some("/bin/true".into());
    let compile = || ptxgen::compile([Input::new("k.ll", support::KERNEL).unwrap()], &options);
    let result = std::thread::scope(|scope| scope.spawn(compile).join().unwrap());
    assert!(matches!(result, Err(Error::Worker(_))), "{result:?}");
}
