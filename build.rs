//! The build script. It finds LLVM, compiles the C++ shim against it, and links the parts in use statically. Without the
//! feature `llvm` it has nothing to build.

#[cfg(feature = "llvm")]
#[path = "src/release.rs"]
#[expect(unreachable_pub, reason = "the library exports it")]
mod release;

fn main() -> std::process::ExitCode {
    // The catalogue is built in.
    println!("cargo::rerun-if-changed=ll-samples");
    #[cfg(feature = "llvm")]
    return llvm::build_and_link();
    #[cfg(not(feature = "llvm"))]
    std::process::ExitCode::SUCCESS
}

#[cfg(feature = "llvm")]
mod llvm {
    use std::env;
    use std::path::{Path, PathBuf};
    use std::process::{Command, ExitCode};

    use crate::release::LLVM_RELEASE;

    /// llvm-sys reads the same variable, so one setting serves both.
    const PREFIX_VARIABLE: &str = "LLVM_SYS_221_PREFIX";
    /// `executionengine` is there because inkwell refers to it.
    const COMPONENTS: [&str; 6] = ["nvptx", "irreader", "passes", "linker", "bitwriter", "executionengine"];
    const SHIM: [&str; 11] = [
        "src/llvm/shim.cpp",
        "src/llvm/analysis.cpp",
        "src/llvm/edit.cpp",
        "src/llvm/generic.cpp",
        "src/llvm/inlined.cpp",
        "src/llvm/inspect.cpp",
        "src/llvm/llc.cpp",
        "src/llvm/module.cpp",
        "src/llvm/passes.cpp",
        "src/llvm/pieces.cpp",
        "src/llvm/uniformity.cpp",
    ];
    const CONSTRUCTORS: &str = "src/llvm/constructors.ld";

    pub(crate) fn build_and_link() -> ExitCode {
        for file in SHIM.iter().chain(&["src/llvm/shim.h", "src/llvm/inlined.h", CONSTRUCTORS]) {
            println!("cargo::rerun-if-changed={file}");
        }
        println!("cargo::rerun-if-env-changed={PREFIX_VARIABLE}");
        if let Err(message) = find_llvm().and_then(|llvm| build(&llvm)) {
            println!("cargo::error={message}");
            return ExitCode::FAILURE;
        }
        ExitCode::SUCCESS
    }

    fn query(program: &Path, arguments: &[&str]) -> Result<String, String> {
        let failure = |why: &str| format!("`{} {}` failed: {}", program.display(), arguments.join(" "), why.trim());
        let output = Command::new(program).args(arguments).output().map_err(|error| failure(&error.to_string()))?;
        if !output.status.success() {
            return Err(failure(&String::from_utf8_lossy(&output.stderr).replace('\n', " ")));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// The `llvm-config` of the right release. The plain name often belongs to another release.
    fn find_llvm() -> Result<PathBuf, String> {
        let under = |prefix| PathBuf::from(prefix).join("bin/llvm-config");
        let candidates: Vec<PathBuf> = match env::var_os(PREFIX_VARIABLE) {
            Some(prefix) => vec![under(prefix)],
            None => [
                format!("llvm-config-{LLVM_RELEASE}"),
                "llvm-config".to_owned(),
                format!("/usr/lib/llvm-{LLVM_RELEASE}/bin/llvm-config"),
            ]
            .into_iter()
            .map(PathBuf::from)
            .chain(env::var_os("CONDA_PREFIX").map(under))
            .collect(),
        };
        let mut seen = Vec::new();
        for candidate in candidates {
            match query(&candidate, &["--version"]) {
                Ok(version) if version.starts_with(&format!("{LLVM_RELEASE}.")) => return Ok(candidate),
                Ok(version) => seen.push(format!("{} is {version}", candidate.display())),
                Err(_) => seen.push(format!("{} does not run", candidate.display())),
            }
        }
        Err(format!(
            "ptxgen needs LLVM {LLVM_RELEASE} to build ({}). Run scripts/build, or install Debian's llvm-{LLVM_RELEASE}-dev or \
             conda-forge's llvmdev={LLVM_RELEASE}, or set {PREFIX_VARIABLE} to the folder that holds bin/llvm-config. \
             With --no-default-features it needs none, and only checks and runs PTX.",
            seen.join("; ")
        ))
    }

    fn build(llvm: &Path) -> Result<(), String> {
        let link_query = |what| query(llvm, &[&["--link-static", what], &COMPONENTS[..]].concat());
        let (libraries, system_libraries) = (link_query("--libs")?, link_query("--system-libs")?);
        let folder = PathBuf::from(query(llvm, &["--libdir"])?);

        let mut shim = cc::Build::new();
        shim.cpp(true).std("c++17").files(SHIM).cpp_link_stdlib(None).opt_level(1).debug(false);
        shim.flag("-isystem").flag(query(llvm, &["--includedir"])?).flag("-fno-exceptions").flag("-fno-rtti");
        shim.try_compile("ptxgen_shim").map_err(|error| format!("cannot compile the C++ shim: {error}"))?;

        println!("cargo::rustc-link-search=native={}", folder.display());
        for name in libraries.split_whitespace().filter_map(|flag| flag.strip_prefix("-l")) {
            // Not bundled: that would copy 200 MB into the crate's own archive on every build.
            println!("cargo::rustc-link-lib=static:-bundle={name}");
        }
        // LLVM names Z3 and libxml2 too, but no component in use calls them.
        let compression = ["z", "zstd"].into_iter().filter(|name| {
            system_libraries
                .split_whitespace()
                .any(|flag| flag == format!("-l{name}") || flag.contains(&format!("/lib{name}.")))
        });
        for name in compression.chain(["stdc++"]) {
            link_system_library(name, &folder, shim.get_compiler().path());
        }
        // Cargo may keep this script's output for longer than the source, which pip unpacks into a temporary folder.
        let script = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("constructors.ld");
        std::fs::copy(CONSTRUCTORS, &script).map_err(|error| format!("cannot copy {CONSTRUCTORS}: {error}"))?;
        // `src/startup.rs` has the gain of each.
        let savings = ["-Wl,--icf=all".to_owned(), format!("-T{}", script.display())];
        for argument in savings.iter().filter(|argument| linker_takes(argument)) {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
        // The tests compare with llc and assemble bitcode.
        println!("cargo::rustc-env=PTXGEN_LLVM_PROGRAMS={}", query(llvm, &["--bindir"])?);
        Ok(())
    }

    /// Whether a program with a constructor links with it. Linkers differ, and rustc alone knows which it will run.
    fn linker_takes(argument: &str) -> bool {
        let setting = |name| env::var(name).unwrap_or_default();
        let source = Path::new(&setting("OUT_DIR")).join("linker_probe.rs");
        let mut rustc = Command::new(setting("RUSTC"));
        rustc.arg(&source).args(["--target", &setting("TARGET"), "--out-dir", &setting("OUT_DIR")]);
        rustc.args(setting("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
        rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
        rustc.arg(format!("-Clink-arg={argument}"));
        let text = r#"#[used] #[link_section = ".init_array"] static START: fn() = main; fn main() {}"#;
        std::fs::write(&source, text).and_then(|()| rustc.output()).is_ok_and(|output| output.status.success())
    }

    /// Links a library that LLVM needs: statically where an archive exists, so that the program runs
    /// on a machine without it.
    fn link_system_library(name: &str, llvm_folder: &Path, compiler: &Path) {
        let archive = format!("lib{name}.a");
        let of_compiler = query(compiler, &[&format!("-print-file-name={archive}")]).map(PathBuf::from).ok();
        let found = [Some(llvm_folder.join(&archive)), of_compiler].into_iter().flatten().find(|path| path.is_file());
        match found.as_deref().and_then(Path::parent) {
            Some(folder) => {
                println!("cargo::rustc-link-search=native={}", folder.display());
                println!("cargo::rustc-link-lib=static:-bundle={name}");
            }
            None => println!("cargo::rustc-link-lib=dylib={name}"),
        }
    }
}
