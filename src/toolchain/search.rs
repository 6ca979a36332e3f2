//! The places where CUDA toolkits, conda environments and NVIDIA's wheels keep their files.

use std::env;
use std::path::{Path, PathBuf};

/// Variables that name a folder with `bin/ptxas` in it.
const ROOT_VARIABLES: [&str; 4] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"];
const TOOLKITS: [&str; 5] =
    ["usr/local/cuda", "usr/local/cuda-*", "opt/cuda", "usr/lib/cuda", "opt/nvidia/hpc_sdk/*/*/cuda/[0-9]*"];
/// Folders in `site-packages`: the wheels of CUDA 11 and 12, and those of 13 on.
const WHEELS: [&str; 2] = ["nvidia/cuda_nvcc", "nvidia/cu[0-9]*"];
const LIBDEVICE_FOLDERS: [&str; 5] = ["nvvm/libdevice", "libdevice", "", "lib", "lib/nvidia-cuda-toolkit/libdevice"];

/// Folders that may hold `bin/ptxas` or libdevice, best first, each with how it was found.
pub(super) fn roots() -> impl Iterator<Item = (PathBuf, String)> {
    let named = ROOT_VARIABLES.into_iter().filter_map(|name| Some((variable(name)?, format!("under {name}"))));
    let toolkits = TOOLKITS
        .into_iter()
        .flat_map(|pattern| matches(Path::new("/"), pattern))
        .map(|root| (root, "in a toolkit folder".to_owned()));
    let wheels = site_packages()
        .flat_map(|folder| WHEELS.into_iter().flat_map(move |pattern| matches(&folder, pattern)))
        .map(|root| (root, "in a Python wheel".to_owned()));
    named.chain(toolkits).chain(wheels)
}

/// The folders of the Pythons that `pip install` may have used. Asking Python itself would take
/// longer than most compilations.
fn site_packages() -> impl Iterator<Item = PathBuf> {
    let paths = |name| env::var_os(name).map(|list| env::split_paths(&list).collect::<Vec<_>>()).unwrap_or_default();
    let home = variable("HOME");
    let pyenv = variable("PYENV_ROOT").or_else(|| Some(home.as_ref()?.join(".pyenv")));
    let on_path = paths("PATH").into_iter().filter_map(|bin| bin.parent().map(Path::to_owned));
    // The wheel puts the program into the `bin` of its environment.
    let own = env::current_exe().ok().and_then(|program| Some(program.parent()?.parent()?.to_owned()));
    let prefixes = (own.into_iter())
        .chain(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable))
        .chain(home.map(|home| home.join(".local")))
        .chain(on_path)
        .chain(pyenv.into_iter().flat_map(|pyenv| matches(&pyenv, "versions/*")));
    // A relative folder would run a program from wherever ptxgen happens to be started.
    paths("PYTHONPATH")
        .into_iter()
        .chain(prefixes.flat_map(|prefix| matches(&prefix, "lib/python3*/*-packages")))
        .filter(|folder| folder.is_absolute())
}

/// The `site-packages` of the Python environment that has a program in its `bin`.
fn packages_beside(program: &Path) -> Vec<PathBuf> {
    let prefix = std::path::absolute(program).ok().and_then(|program| Some(program.parent()?.parent()?.to_owned()));
    prefix.map(|prefix| matches(&prefix, "lib/python3*/*-packages")).unwrap_or_default()
}

/// The ptxas of a wheel in the environment of a program.
pub(crate) fn ptxas_beside(program: &Path) -> Option<PathBuf> {
    let roots = packages_beside(program).into_iter().flat_map(|folder| WHEELS.map(|pattern| matches(&folder, pattern)));
    roots.flatten().map(|root| root.join("bin/ptxas")).find(|path| path.is_file())
}

/// Folders that may hold NVRTC: those of the environment of a program, and then those of any toolkit or wheel.
pub(crate) fn library_folders(program: &Path) -> Vec<PathBuf> {
    let in_wheels =
        |folder: PathBuf| [matches(&folder, "nvidia/cuda_nvrtc/lib"), matches(&folder, "nvidia/cu[0-9]*/lib")];
    let own = packages_beside(program).into_iter().flat_map(in_wheels).flatten();
    let in_toolkits = roots().flat_map(|(root, _)| [root.join("lib64"), root.join("lib")]);
    own.chain(in_toolkits).chain(site_packages().flat_map(in_wheels).flatten()).collect()
}

/// Those on PATH, Debian's, and those that `scripts/install-llvm` has put in place.
pub(super) fn llcs() -> impl Iterator<Item = PathBuf> {
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let tools = variable("PTXGEN_TOOLS").or_else(|| Some(cache?.join("ptxgen")));
    let on_path: Vec<_> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|each| each.is_absolute()).collect();
    let on_path =
        on_path.into_iter().flat_map(|folder| [matches(&folder, "llc"), matches(&folder, "llc-[0-9]*")].concat());
    on_path.chain(tools.into_iter().chain(["/usr/lib".into()]).flat_map(|folder| matches(&folder, "llvm-*/bin/llc")))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The paths under `base` that match, with the highest version numbers first.
fn matches(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(pattern);
    let mut paths: Vec<_> = glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().collect();
    paths.sort_by_cached_key(|path| {
        let text = path.to_string_lossy();
        let numbers = text.split(|character: char| !character.is_ascii_digit()).filter_map(|word| word.parse().ok());
        std::cmp::Reverse(numbers.collect::<Vec<u32>>())
    });
    paths
}

/// The folder that holds `bin/ptxas`, once links are followed.
pub(super) fn root_of(ptxas: &Path) -> Option<PathBuf> {
    Some(ptxas.canonicalize().ok()?.parent()?.parent()?.to_owned())
}

pub(super) fn libdevice_under(root: &Path) -> Option<PathBuf> {
    LIBDEVICE_FOLDERS.iter().map(|folder| root.join(folder).join("libdevice.10.bc")).find(|path| path.is_file())
}
