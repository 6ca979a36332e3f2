//! The command line before it is parsed: `@FILE`, and the options that llc and nvcc spell with one dash.

use std::ffi::OsString;
use std::path::Path;

use ptxgen::{Error, LLC_FLAGS};

/// The parser has these under the same name.
const OURS: [&str; 7] = ["march", "mcpu", "mattr", "mtriple", "mllvm", "filetype", "disable-verify"];
/// What follows one of these is its value, whatever it starts with.
const BEFORE_ANY_VALUE: [&str; 8] =
    ["--mllvm", "--llvm-arg", "--ptxas-arg", "--mattr", "-o", "--output", "--arg", "--extra"];
/// How many response files one command may read, which also ends a circle of them.
const MOST_FILES: usize = 100;

/// Gives the words as the parser expects them. `is_ours` tells whether ptxgen has a long option of that name.
pub(super) fn respell(words: Vec<OsString>, is_ours: impl Fn(&str) -> bool) -> Result<Vec<OsString>, Error> {
    let mut pending = Vec::from_iter(words.into_iter().rev());
    let mut done = Vec::<OsString>::new();
    let mut files = 0;
    done.extend(pending.pop());
    while let Some(word) = pending.pop() {
        let text = word.to_str().unwrap_or_default();
        // A file that is called so is an input.
        if let Some(path) = text.strip_prefix('@').filter(|_| !Path::new(text).exists()) {
            files += 1;
            if files > MOST_FILES {
                return Err(Error::usage(format!("`{text}` names itself, or more than {MOST_FILES} files")));
            }
            pending.extend(response_file(Path::new(path))?.into_iter().rev().map(OsString::from));
            continue;
        }
        let (flag, value) = text.split_once('=').map_or((text, None), |(flag, value)| (flag, Some(value.to_owned())));
        let name = flag.trim_start_matches('-');
        let has_two_dashes = flag.starts_with("--");
        let mut value_or_next = || value.clone().or_else(|| Some(pending.pop()?.to_string_lossy().into_owned()));
        match LLC_FLAGS.iter().find(|(known, _)| *known == name) {
            _ if text == "--" => done.extend([word].into_iter().chain(pending.drain(..).rev())),
            _ if !text.starts_with('-') => done.push(word),
            _ if name == "Xptxas" => {
                let list = value_or_next().ok_or_else(|| Error::usage("`-Xptxas` needs an option for ptxas"))?;
                done.extend(list.split(',').map(|each| format!("--ptxas-arg={each}").into()));
            }
            Some((_, true)) => done.push(format!("--llvm-arg=-{name}={}", value_or_next().unwrap_or_default()).into()),
            Some(_) => done.push(format!("--llvm-arg={text}").into()),
            None => {
                let is_long = !has_two_dashes && name.len() > 4 && !name.contains(['/', '.']);
                let word = match text {
                    _ if OURS.contains(&name) => format!("--{}", text.trim_start_matches('-')).into(),
                    _ if is_long && is_ours(name) => {
                        let help = "ptxgen's long options take two dashes";
                        return Err(Error::usage(format!("unknown option `{text}`")).with_help(help));
                    }
                    _ if is_long || name.starts_with("nvptx-") => format!("--llvm-arg={text}").into(),
                    _ => word,
                };
                let value = BEFORE_ANY_VALUE.iter().any(|flag| word == *flag).then(|| pending.pop()).flatten();
                done.extend([word].into_iter().chain(value));
            }
        }
    }
    Ok(done)
}

/// Its words, which are quoted as in a shell.
fn response_file(path: &Path) -> Result<Vec<String>, Error> {
    let bytes = std::fs::read(path).map_err(|source| Error::Read { path: path.to_owned(), source })?;
    shlex::split(&encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n"))
        .ok_or_else(|| Error::usage(format!("`{}` ends within quotes, or after a backslash", path.display())))
}
