//! The part of the build script that makes the stubs: for each of NVIDIA's sonames, a shared object that has that name
//! and its version node, and that needs the library of ptxgen's with the functions.

use std::path::{Path, PathBuf};
use std::{env, fs};

const RUNTIME: &str = "libptxgen_cudart.so";
const COMPILERS: &str = "libptxgen_compilers.so";

/// Each with the library that it needs, and with any functions of its own.
const STUBS: [(&str, &str, Option<&str>); 7] = [
    ("libcudart.so.12", RUNTIME, Some("src/exec/stubs/cudart12.c")),
    ("libcudart.so.13", RUNTIME, None),
    ("libnvvm.so.4", COMPILERS, None),
    ("libnvJitLink.so.12", COMPILERS, None),
    ("libnvJitLink.so.13", COMPILERS, None),
    ("libnvrtc.so.12", COMPILERS, None),
    ("libnvrtc.so.13", COMPILERS, None),
];

pub(crate) fn build() -> Result<(), String> {
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let write = |name: &str, text: &str| {
        let path = folder.join(name);
        fs::write(&path, text).map(|()| path).map_err(|error| format!("cannot write {name}: {error}"))
    };
    let empty = write("empty.c", "typedef int nothing;\n")?;
    // The linker takes only the sonames from these two.
    [RUNTIME, COMPILERS].into_iter().try_for_each(|soname| link(&folder, soname, &[&empty], None))?;
    for (soname, library, source) in STUBS {
        let versions = write("versions.map", &format!("{soname} {{ global: *; }};\n"))?;
        link(&folder, soname, &[source.map_or(&empty, Path::new), &folder.join(library)], Some(&versions))?;
    }
    Ok(())
}

fn link(folder: &Path, soname: &str, inputs: &[&Path], versions: Option<&Path>) -> Result<(), String> {
    let compiler = cc::Build::new().opt_level(2).debug(false).cargo_metadata(false).try_get_compiler();
    let mut command = compiler.map_err(|error| format!("there is no C compiler: {error}"))?.to_command();
    command.args(["-shared", "-fPIC", "-nostdlib", "-s", "-Wl,--no-as-needed,-z,noexecstack,-rpath,$ORIGIN"]);
    command.arg(format!("-Wl,-soname,{soname}")).arg("-o").arg(folder.join(soname));
    if let Some(versions) = versions {
        command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(versions);
    }
    match command.args(inputs).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => {
            Err(format!("cannot link {soname}: {}", String::from_utf8_lossy(&output.stderr).replace('\n', " ")))
        }
        Err(error) => Err(format!("cannot link {soname}: {error}")),
    }
}
