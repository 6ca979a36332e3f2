//! The build script. It finds LLVM, compiles the C++ shim against it, and links the parts in use statically. It also
//! makes the stubs of `ptxgen exec`, and the hash that identifies the build.

#[cfg(feature = "llvm")]
#[path = "src/release.rs"]
#[expect(unreachable_pub, reason = "the library exports it")]
mod release;
#[path = "src/exec/stubs/build.rs"]
mod stubs;

use std::path::Path;
use std::process::ExitCode;

/// All that decides what ptxgen computes. A crate archive has no `crates`; its lock file has their checksums.
const SOURCES: [&str; 5] = ["Cargo.toml", "Cargo.lock", "build.rs", "src", "crates"];
/// Folders of a crate that are no part of its library.
const NOT_SOURCES: [&str; 4] = ["target", "tests", "benches", "examples"];

fn main() -> ExitCode {
    // The catalogue is built in.
    println!("cargo::rerun-if-changed=ll-samples");
    #[cfg(feature = "llvm")]
    let llvm_version = llvm::build_and_link();
    #[cfg(not(feature = "llvm"))]
    let llvm_version = Ok("none".to_owned());
    match stubs::build().and(llvm_version).and_then(|version| build_id(&version)) {
        Ok(id) => {
            println!("cargo::rustc-env=PTXGEN_BUILD_ID={id}");
            ExitCode::SUCCESS
        }
        Err(message) => {
            println!("cargo::error={message}");
            ExitCode::FAILURE
        }
    }
}

/// The key of the cache and the worker's handshake hold it. It leaves out the profile and the folder of the build, so
/// that a library and a program from the same sources work together. `llvm_version` also stands for the one feature.
fn build_id(llvm_version: &str) -> Result<String, String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(llvm_version.as_bytes());
    for root in SOURCES.into_iter().filter(|root| Path::new(root).exists()) {
        println!("cargo::rerun-if-changed={root}");
        let is_source = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_beside_library = root == "crates" && entry.depth() == 2 && NOT_SOURCES.contains(&&*name);
            !name.starts_with('.') && !is_beside_library
        };
        for entry in walkdir::WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_source) {
            let path = entry.map_err(|error| error.to_string())?.into_path();
            if path.is_file() {
                hash_file(&mut hasher, &path)?;
            }
        }
    }
    Ok(hasher.finalize().to_hex()[..32].to_owned())
}

fn hash_file(hasher: &mut blake3::Hasher, path: &Path) -> Result<(), String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    hasher.update(format!("\0{}\0{}\0", path.display(), bytes.len()).as_bytes()).update(&bytes);
    Ok(())
}

#[cfg(feature = "llvm")]
mod llvm {
    use std::env;
    use std::path::{Path, PathBuf};
    use std::process::Command;

    use crate::release::LLVM_RELEASE;

    /// llvm-sys reads the same variable, so one setting serves both.
    const PREFIX_VARIABLE: &str = "LLVM_SYS_221_PREFIX";
    /// `executionengine` is there because inkwell refers to it.
    const COMPONENTS: [&str; 6] = ["nvptx", "irreader", "passes", "linker", "bitwriter", "executionengine"];
    const SHIM: [&str; 16] = [
        "src/llvm/shim.cpp",
        "src/llvm/analysis.cpp",
        "src/llvm/edit.cpp",
        "src/llvm/generic.cpp",
        "src/llvm/inlined.cpp",
        "src/llvm/inspect.cpp",
        "src/llvm/linear.cpp",
        "src/llvm/llc.cpp",
        "src/llvm/module.cpp",
        "src/llvm/passes.cpp",
        "src/llvm/pieces.cpp",
        "src/llvm/reassociate.cpp",
        "src/llvm/reuse.cpp",
        "src/llvm/stack.cpp",
        "src/llvm/strength.cpp",
        "src/llvm/uniformity.cpp",
    ];
    const CONSTRUCTORS: &str = "src/llvm/constructors.ld";

    /// The variables that choose the C++ compiler, the linker and their flags.
    const TOOL_VARIABLES: [&str; 6] = ["CXX", "CXXFLAGS", "AR", "RUSTC", "RUSTC_LINKER", "CARGO_ENCODED_RUSTFLAGS"];

    /// Returns LLVM's version.
    ///
    /// This script runs after every edit of a source, for the hash. So the instructions for Cargo are kept in a file, and
    /// the shim is compiled again only when something that it depends on has changed.
    pub(crate) fn build_and_link() -> Result<String, String> {
        println!("cargo::rerun-if-env-changed={PREFIX_VARIABLE}");
        let llvm = find_llvm()?;
        let installation = query(&llvm, &["--version", "--libdir", "--includedir"])?;

        let mut hasher = blake3::Hasher::new();
        hasher.update(format!("{installation}\0{}", out_dir().display()).as_bytes());
        for variable in TOOL_VARIABLES {
            println!("cargo::rerun-if-env-changed={variable}");
            hasher.update(format!("\0{:?}", env::var_os(variable)).as_bytes());
        }
        let files = std::fs::read_dir("src/llvm").map_err(|error| format!("cannot list src/llvm: {error}"))?;
        let files = files.flatten().map(|entry| entry.path());
        let mut files: Vec<_> = files.filter(|path| path.extension().is_some_and(|each| each != "rs")).collect();
        files.sort();
        for path in files.into_iter().chain(["build.rs".into()]) {
            crate::hash_file(&mut hasher, &path)?;
        }

        let key = format!("{}\n", hasher.finalize());
        let saved = out_dir().join("instructions.txt");
        let earlier = std::fs::read_to_string(&saved).unwrap_or_default();
        let instructions = match earlier.strip_prefix(&key) {
            Some(instructions) => instructions.to_owned(),
            None => {
                // A build that fails halfway must not leave the earlier key beside a newer archive.
                let _ = std::fs::remove_file(&saved);
                let instructions = build(&llvm)?.join("\n");
                std::fs::write(&saved, key + &instructions).map_err(|error| format!("{}: {error}", saved.display()))?;
                instructions
            }
        };
        instructions.lines().for_each(|instruction| println!("cargo::{instruction}"));
        Ok(installation.lines().next().unwrap_or_default().to_owned())
    }

    fn out_dir() -> PathBuf {
        env::var_os("OUT_DIR").unwrap_or_default().into()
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

    /// Compiles the shim, and returns the instructions for Cargo that link it and LLVM.
    fn build(llvm: &Path) -> Result<Vec<String>, String> {
        let link_query = |what| query(llvm, &[&["--link-static", what], &COMPONENTS[..]].concat());
        let libraries = link_query("--libs")?;
        let system_libraries = link_query("--system-libs")?;
        let folder = PathBuf::from(query(llvm, &["--libdir"])?);

        let mut shim = cc::Build::new();
        shim.cpp(true).std("c++17").files(SHIM).cpp_link_stdlib(None).opt_level(2).debug(false).cargo_metadata(false);
        shim.flag("-isystem").flag(query(llvm, &["--includedir"])?).flag("-fno-exceptions").flag("-fno-rtti");
        shim.try_compile("ptxgen_shim").map_err(|error| format!("cannot compile the C++ shim: {error}"))?;

        let mut instructions = vec![
            format!("rustc-link-search=native={}", out_dir().display()),
            "rustc-link-lib=static=ptxgen_shim".to_owned(),
            format!("rustc-link-search=native={}", folder.display()),
        ];
        for name in libraries.split_whitespace().filter_map(|flag| flag.strip_prefix("-l")) {
            // Not bundled: that would copy 200 MB into the crate's own archive on every build.
            instructions.push(format!("rustc-link-lib=static:-bundle={name}"));
        }
        // LLVM names Z3 and libxml2 too, but no component in use calls them.
        let compression = ["z", "zstd"].into_iter().filter(|name| {
            system_libraries
                .split_whitespace()
                .any(|flag| flag == format!("-l{name}") || flag.contains(&format!("/lib{name}.")))
        });
        for name in compression.chain(["stdc++"]) {
            instructions.extend(link_system_library(name, &folder, shim.get_compiler().path()));
        }
        // Cargo may keep this script's output for longer than the source, which pip unpacks into a temporary folder.
        let script = out_dir().join("constructors.ld");
        std::fs::copy(CONSTRUCTORS, &script).map_err(|error| format!("cannot copy {CONSTRUCTORS}: {error}"))?;
        // `src/startup.rs` has the gain of each.
        let savings = ["-Wl,--icf=all".to_owned(), format!("-T{}", script.display())];
        for argument in savings.iter().filter(|argument| linker_takes(argument)) {
            instructions.push(format!("rustc-link-arg-bins={argument}"));
        }
        // The tests compare with llc and assemble bitcode.
        instructions.push(format!("rustc-env=PTXGEN_LLVM_PROGRAMS={}", query(llvm, &["--bindir"])?));
        Ok(instructions)
    }

    /// Whether a program with a constructor links with it. Linkers differ, and rustc alone knows which it will run.
    fn linker_takes(argument: &str) -> bool {
        let setting = |name| env::var(name).unwrap_or_default();
        let source = Path::new(&setting("OUT_DIR")).join("linker_test.rs");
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
    fn link_system_library(name: &str, llvm_folder: &Path, compiler: &Path) -> Vec<String> {
        let archive = format!("lib{name}.a");
        let of_compiler = query(compiler, &[&format!("-print-file-name={archive}")]).map(PathBuf::from).ok();
        let found = [Some(llvm_folder.join(&archive)), of_compiler].into_iter().flatten().find(|path| path.is_file());
        match found.as_deref().and_then(Path::parent) {
            Some(folder) => vec![
                format!("rustc-link-search=native={}", folder.display()),
                format!("rustc-link-lib=static:-bundle={name}"),
            ],
            None => vec![format!("rustc-link-lib=dylib={name}")],
        }
    }
}
