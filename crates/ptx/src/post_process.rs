//! Makes the comments and strings of generated PTX fit for every ptxas release.
//!
//! ptxas 12.9 refuses a non-ASCII byte anywhere, and every release ends a string at `\"`. Such bytes become octal
//! escapes, from which a reader can recover the original. Lines are neither added nor removed.

use memchr::{memchr2, memmem};

use super::lexer::{Prose, next_prose};

/// The text with its comments and strings in printable ASCII. A second run changes nothing.
pub fn post_process(ptx: Vec<u8>) -> String {
    // Without an early exit inside a chunk, the test compiles to vector instructions.
    let has_unfit = ptx.chunks(256).any(|chunk| chunk.iter().fold(false, |any, &byte| any | is_unfit(byte)));
    let bytes = if has_unfit || memmem::find(&ptx, b"\\\"").is_some() { rewrite(&ptx) } else { ptx };
    let text = String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    complete_paths(text)
}

/// ptxas crashes on a `.file` whose path is empty or ends in a separator, so such a path gets a `.` at its end.
fn complete_paths(mut text: String) -> String {
    let starts: Vec<usize> = memmem::find_iter(text.as_bytes(), "\n\t.file\t").collect();
    for start in starts.into_iter().rev() {
        let line = text[start + 1..].lines().next().unwrap_or_default();
        if line.strip_suffix('"').is_some_and(|path| path.ends_with(['"', '/', '\\'])) {
            text.insert(start + line.len(), '.');
        }
    }
    text
}

fn is_unfit(byte: u8) -> bool {
    !matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r')
}

fn rewrite(ptx: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(ptx.len());
    let mut done = 0;
    while let Some((prose, range)) = next_prose(ptx, done) {
        out.extend_from_slice(&ptx[done..range.start]);
        done = match prose {
            Prose::Comment => {
                ptx[range.clone()].iter().for_each(|&byte| push(&mut out, byte));
                range.end
            }
            Prose::String => range.start + string(&ptx[range.start..], &mut out),
        };
    }
    out.extend_from_slice(&ptx[done..]);
    out
}

/// Copies the string at the start of `text`, read as LLVM writes it, and returns its length.
fn string(text: &[u8], out: &mut Vec<u8>) -> usize {
    let goes_on = |from: usize| memchr2(b'"', b'\n', &text[from..]).is_some_and(|length| text[from + length] == b'"');
    out.push(b'"');
    let mut index = 1;
    while let Some(&byte) = text.get(index) {
        index += 1;
        match (byte, text.get(index)) {
            (b'"', _) => {
                out.push(byte);
                break;
            }
            (b'\\', Some(b'\\')) => {
                out.extend_from_slice(b"\\\\");
                index += 1;
            }
            // With no further quote on the line, this one ends a path that ends in a backslash.
            (b'\\', Some(b'"')) if goes_on(index + 1) => {
                out.extend_from_slice(b"\\042");
                index += 1;
            }
            _ => push(out, byte),
        }
    }
    index
}

fn push(out: &mut Vec<u8>, byte: u8) {
    if is_unfit(byte) {
        out.extend_from_slice(&[b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]);
    } else {
        out.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unfit_bytes_become_octal_escapes() {
        let cases = [
            ("ret; // 5 \u{b5}s \"\0\n", "ret; // 5 \\302\\265s \"\\000\n"),
            ("/* \u{e9}\n*/ ret;", "/* \\303\\251\n*/ ret;"),
            (".file 1 \"a//\u{e9}\\\"b\"\n", ".file 1 \"a//\\303\\251\\042b\"\n"),
        ];
        for (before, after) in cases {
            assert_eq!(post_process(before.into()), after);
        }
    }

    #[test]
    fn a_path_may_end_in_a_backslash() {
        let text = ".file 1 \"c:\\\\\" // \"\n.file 2 \"c:\\\"\n.file 3 \"d\"\n";
        assert_eq!(post_process(text.into()), text);
    }

    #[test]
    fn a_path_ends_in_a_name() {
        for (path, completed) in [("", "."), ("a/", "a/."), ("a\\\\", "a\\\\."), ("a", "a")] {
            let file = |path: &str| format!("\n\t.file\t1 \"{path}\"\n");
            assert_eq!(post_process(file(path).into()), file(completed));
        }
    }
}
