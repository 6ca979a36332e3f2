//! Which lines of the user's files a finding may quote.
//!
//! IR from a pull request can name any file, and a finding goes into a public log. So a line is quoted only if it is
//! plainly source code of the project. Without the quotation, a finding still has its file, line and column.

use std::path::Path;

/// A larger file is no source.
const MOST_BYTES: u64 = 4 << 20;

/// The extensions of the languages that frontends for NVPTX compile.
const WITH_BRACES: &str =
    "c cc cpp cxx c++ cu h hh hpp hxx h++ cuh inl ipp tcc tpp cl clcpp hip rs zig d chpl slang mlir ll";
const FORTRAN_AND_JULIA: &str = "f f90 f95 f03 f08 cuf jl";
const PYTHON: &str = "py";

/// Python is also the language of settings and of deployment scripts. A file with kernels holds one of these words.
const PYTHON_FRONTENDS: [&str; 6] = ["numba", "triton", "taichi", "cuda", "jit", "kernel"];

#[derive(Clone, Copy)]
enum Language {
    WithBraces,
    FortranOrJulia,
    Python,
}

impl Language {
    fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        let lists =
            [(WITH_BRACES, Self::WithBraces), (FORTRAN_AND_JULIA, Self::FortranOrJulia), (PYTHON, Self::Python)];
        let has_it = |list: &str| list.split(' ').any(|known| extension.eq_ignore_ascii_case(known));
        lists.into_iter().find(|(list, _)| has_it(list)).map(|(_, language)| language)
    }

    /// Whether the line with this index can be where code came from. One in a file of constants, such as keys, cannot.
    fn is_code(self, text: &str, index: usize) -> bool {
        match self {
            Self::WithBraces => text.split_once(')').is_some_and(|(_, after)| after.contains('{')),
            Self::FortranOrJulia => text.contains('('),
            Self::Python => {
                PYTHON_FRONTENDS.iter().any(|word| text.contains(word))
                    && is_in_python_function(&text.lines().take(index + 1).collect::<Vec<_>>())
            }
        }
    }
}

/// Whether the last of these lines is in a function, or is its first line or its decorator.
fn is_in_python_function(lines: &[&str]) -> bool {
    if lines.last().is_some_and(|line| line.trim_start().starts_with('@')) {
        return true;
    }
    let mut depth = usize::MAX;
    for line in lines.iter().rev() {
        let code = line.trim_start();
        let indent = line.len() - code.len();
        // A closing bracket at the margin ends a list of parameters.
        if code.is_empty() || code.starts_with(['#', ')']) || indent >= depth {
            continue;
        }
        if code.starts_with("def ") {
            return true;
        }
        depth = indent;
    }
    false
}

/// The text of a line, counted from 1, if it may be quoted. Once links are followed, the file must be under `workspace`,
/// and have no hidden name in its path. The root folder is the default in a container, and no workspace.
pub(super) fn read(path: &Path, line: u32, workspace: &Path) -> Option<String> {
    workspace.parent()?;
    let real = path.canonicalize().ok()?;
    let language = Language::of(&real)?;
    let is_hidden = real.strip_prefix(workspace).ok()?.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
    real.metadata().ok().filter(|file| !is_hidden && file.is_file() && file.len() <= MOST_BYTES)?;
    let bytes = std::fs::read(real).ok()?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let index = line.checked_sub(1)? as usize;
    text.lines().nth(index).filter(|_| language.is_code(&text, index)).map(str::to_owned)
}
