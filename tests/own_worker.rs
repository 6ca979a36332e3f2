//! A caller with threads that is its own worker, and keeps its own `malloc`.

use ptxgen::{Input, Options, PtxasChoice, Rule, Status};

fn main() {
    ptxgen::serve_if_worker();
    let trials = [("threads_compile_and_survive_a_crash", threads as fn()), ("malloc_is_the_c_librarys", malloc)];
    let trial = |(name, test): (&str, fn())| {
        libtest_mimic::Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials.map(trial).into()).exit();
}

fn threads() {
    let mut options = Options::default();
    options.ptxas = PtxasChoice::Off;
    let compile = |text: &str| {
        ptxgen::compile([Input::new("k.ll", text).expect("it is small")], &options).expect("a worker starts")
    };
    let aborts = "define i32 @f(i32 %a) {\n%r = call i32 @llvm.nvvm.redux.sync.add(i32 %a, i32 -1)\nret i32 %r\n}";
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(compile(aborts).diagnostics()[0].rule(), Rule::NeedsNewerGpu));
        for name in ["a", "b", "c"] {
            scope.spawn(move || {
                let outcome = compile(&format!("define ptx_kernel void @{name}() {{ ret void }}"));
                assert_eq!(outcome.status(), Status::Success);
                assert!(
                    String::from_utf8_lossy(outcome.output().unwrap_or_default()).contains(&format!(".entry {name}("))
                );
            });
        }
    });
}

fn malloc() {
    let mut nm = std::process::Command::new(std::path::Path::new(env!("PTXGEN_LLVM_PROGRAMS")).join("llvm-nm"));
    let symbols =
        nm.arg("--dynamic").arg(std::env::current_exe().expect("it runs")).output().expect("llvm-nm runs").stdout;
    assert!(String::from_utf8_lossy(&symbols).contains(" U malloc@"));
}
