//! What the test programs share: the built ptxgen, and the tools that it is compared with.

#![allow(dead_code, reason = "each test program uses a part")]

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub(crate) const KERNEL: &str = "define ptx_kernel void @k(ptr %p) {\n  store i32 1, ptr %p\n  ret void\n}\n";

/// The folder into which `scripts/test` installs.
pub(crate) fn tools() -> PathBuf {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    variable("PTXGEN_TOOLS")
        .or_else(|| Some(variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("ptxgen")))
        .expect("HOME is set")
}

fn installed(path: PathBuf) -> PathBuf {
    assert!(path.exists(), "{} is missing; `scripts/test` installs it", path.display());
    path
}

/// The folder of a wheel that holds `bin/ptxas`.
pub(crate) fn wheel(release: &str) -> PathBuf {
    let package = if release == "13.5" { "cu13" } else { "cuda_nvcc" };
    installed(tools().join(format!("cuda-{release}/nvidia/{package}")))
}

pub(crate) fn ptxas(release: &str) -> PathBuf {
    wheel(release).join("bin/ptxas")
}

pub(crate) fn libdevice() -> PathBuf {
    wheel("12.9").join("nvvm/libdevice/libdevice.10.bc")
}

pub(crate) fn cuobjdump() -> PathBuf {
    installed(tools().join("cuobjdump/nvidia/cu13/bin/cuobjdump"))
}

/// The Python that has Numba, Triton and Zig.
pub(crate) fn frontends_python() -> PathBuf {
    installed(tools().join("frontends/bin/python"))
}

/// A document, once it has been validated against one of the schemas in `docs/schemas`.
pub(crate) fn valid_json(text: &str, schema: &str) -> serde_json::Value {
    valid_by(text, &Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/schemas/{schema}.json")))
}

pub(crate) fn valid_by(text: &str, schema: &Path) -> serde_json::Value {
    let read = |text: &str| serde_json::from_str::<serde_json::Value>(text).expect("it is JSON");
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    let document = read(text);
    compiler
        .add_resource("urn:schema", read(&std::fs::read_to_string(schema).expect("the schema exists")))
        .expect("the name is new");
    let index = compiler.compile("urn:schema", &mut schemas).expect("the schema is valid");
    schemas.validate(&document, index).unwrap_or_else(|error| panic!("{error:#}\n{text}"));
    document
}

/// A program of the LLVM that ptxgen was built with.
pub(crate) fn llvm_tool(name: &str) -> Command {
    Command::new(installed(Path::new(env!("PTXGEN_LLVM_PROGRAMS")).join(name)))
}

/// `lli` on a module that has no triple, compiling for the oldest x86-64 processor.
///
/// The x86 backend has other faults under each set of features. `lli` turns on all those of the host unless the module
/// itself has a triple: neither `-mtriple` nor `-mcpu` keeps it from that.
pub(crate) fn lli(scratch: &Scratch, module: &str) -> Command {
    let mut command = llvm_tool("lli");
    let mut triple = "";
    if cfg!(target_arch = "x86_64") {
        triple = "target triple = \"x86_64-unknown-linux-gnu\"\n";
        // A float that is returned in a register of the x87 is made quiet.
        command.args(["-mcpu=x86-64", "-mattr=-x87"]);
    }
    command.arg(scratch.write("host.ll", format!("{triple}{module}")));
    command
}

/// A program of an older release, wherever `scripts/test` has put it.
pub(crate) fn old_llvm_tool(release: u32, name: &str) -> PathBuf {
    let own = format!("llvm-{release}/bin/{name}");
    installed(Some(Path::new("/usr/lib").join(&own)).filter(|path| path.exists()).unwrap_or_else(|| tools().join(own)))
}

/// ptxgen with an empty environment, in which it finds only the tools in the system's own folders.
pub(crate) fn bare_ptxgen() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxgen"));
    command.env_clear().stdin(Stdio::null());
    command
}

/// ptxgen with libdevice and without ptxas, whatever the machine has.
pub(crate) fn ptxgen() -> Command {
    let mut command = bare_ptxgen();
    command.env("PTXGEN_PTXAS", "off").env("PTXGEN_LIBDEVICE", libdevice());
    command
}

/// A finished command.
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

impl Ran {
    /// Asserts the status, and that standard error contains `text`.
    #[track_caller]
    pub(crate) fn ends(self, status: i32, text: &str) -> Self {
        assert!(self.status == Some(status) && self.err.contains(text), "status {:?}:\n{}", self.status, self.err);
        self
    }

    /// Asserts success, and gives standard output.
    #[track_caller]
    pub(crate) fn succeeds(self) -> String {
        self.ends(0, "").out
    }
}

pub(crate) fn run(command: &mut Command) -> Ran {
    command.output().expect("the command starts").into()
}

/// A temporary folder, with a space and an accent in its name.
pub(crate) struct Scratch(tempfile::TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::Builder::new().prefix("ptxgen tést ").tempdir().expect("a temporary folder"))
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().expect("it is in the folder")).expect("the folder is writable");
        std::fs::write(&path, bytes).expect("the folder is writable");
        path
    }

    /// An executable file. A child writes it, so that no other test's fork can hold it open for writing.
    pub(crate) fn write_program(&self, name: &str, script: &str) -> PathBuf {
        let path = self.path().join(name);
        run(Command::new("install").arg(self.write(&format!("{name}.sh"), script)).arg(&path)).succeeds();
        path
    }

    /// The names in it, sorted.
    pub(crate) fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.path()).expect("the folder exists").flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }
}

/// Has a real ptxas assemble the text, for its own `.target` or the lowest GPU above that it has.
pub(crate) fn assemble(ptx: &str, release: &str, relocatable: bool) -> Ran {
    let target = ptx.split(".target ").nth(1).and_then(|rest| rest.split([',', ' ', '\n']).next()).unwrap_or("sm_60");
    let number: u32 = target.trim_matches(|character: char| !character.is_ascii_digit()).parse().unwrap_or(0);
    let lowest = if release == "13.5" { 75 } else { 50 };
    let arch = if number < lowest { format!("sm_{lowest}") } else { target.to_owned() };
    let scratch = Scratch::new();
    scratch.write("in.ptx", ptx);
    let mut command = Command::new(ptxas(release));
    run(command.current_dir(scratch.path()).args(relocatable.then_some("-c")).args(["-arch", &arch, "in.ptx"]))
}

/// The lines of PTX, without comments and blank ones.
pub(crate) fn code_lines(ptx: &str) -> Vec<&str> {
    ptx.lines().filter_map(|line| line.split("//").next()).map(str::trim).filter(|line| !line.is_empty()).collect()
}
