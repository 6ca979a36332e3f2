//! What an output depends on, in the syntax that both Make and Ninja read.

use std::path::Path;

use crate::error::Error;

/// The text of a depfile. A name that the two would not read alike is refused.
pub fn depfile<'p>(output: &Path, inputs: impl IntoIterator<Item = &'p Path>) -> Result<Vec<u8>, Error> {
    // To Make, a target with `%` is a pattern, and one with `=` an assignment.
    let target = word(output, b"%=")?;
    let mut words = inputs.into_iter().map(|input| word(input, b"")).collect::<Result<Vec<_>, _>>()?;
    // So is a first prerequisite with `=`. The output depends on this program too, which can go first.
    if words.first().is_some_and(|first| first.contains(&b'=')) {
        words.insert(0, word(&std::env::current_exe().unwrap_or_default(), b"=")?);
    }
    Ok([&target[..], b": ", &words.join(&b' '), b"\n"].concat())
}

fn word(path: &Path, also_refused: &[u8]) -> Result<Vec<u8>, Error> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let mut word = Vec::new();
    for (index, &byte) in bytes.iter().enumerate() {
        let is_refused = match (byte, bytes.get(index + 1)) {
            // Make takes `a(b)` for a member of an archive.
            (b'\n' | b'\r' | b'\t' | b';' | b'|' | b'*', _) | (b')', None) => true,
            (b'\\', next) => next.is_none_or(|next| b" #:$?[%=".contains(next)),
            _ => also_refused.contains(&byte),
        };
        if is_refused {
            let problem =
                format!("a depfile cannot name {path:?}, since Make or Ninja would misread its {:?}", char::from(byte));
            return Err(Error::usage(problem).with_help("rename the file, or leave `--depfile` out"));
        }
        match byte {
            b' ' | b'#' | b':' => word.extend([b'\\', byte]),
            b'$' => word.extend([byte; 2]),
            _ => word.push(byte),
        }
    }
    Ok(word)
}
