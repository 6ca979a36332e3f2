//! The variables of the IR that LLVM has merged into each function's `__local_depot`. The PTX does not tell them apart.
//!
//! On request the backend describes them in lines of their own (`llvm/stack.cpp`), which pass through pieces and the
//! cache as comments. [`take_frames`] takes them out, and leaves the text that it would have been without them.

use memchr::memmem;
use serde::{Deserialize, Serialize};

const MARK: &str = "//ptxgen:";

/// The variables of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackFrame {
    /// An offset in the text, in the function's body and before its first instruction.
    pub start: u32,
    /// Those that are never live together may have the same offset.
    pub variables: Vec<StackVariable>,
    /// In text order.
    pub accesses: Vec<StackAccess>,
}

/// An `alloca` of a fixed size, or a temporary of the backend.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackVariable {
    /// Its name in the source or in the IR. It is empty if the compiler has made the variable.
    pub name: String,
    /// The symbol of the function that declares it, which may have been inlined.
    pub function: String,
    /// Where it starts in the depot.
    pub offset: u64,
    pub bytes: u64,
}

/// An access whose address does not tell its variable: it may leave the variable, or another has the same offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackAccess {
    /// An offset in the text. The access is the next instruction.
    pub start: u32,
    /// An index into [`StackFrame::variables`].
    pub variable: usize,
}

/// The text without the lines that describe frames, and those frames in text order.
pub fn take_frames(text: String) -> (String, Vec<StackFrame>) {
    let mut out = String::new();
    let mut frames = Vec::new();
    let mut done = 0;
    for start in memmem::find_iter(text.as_bytes(), MARK).filter(|&start| text[..start].ends_with('\n')) {
        let Some((line, _)) = text[start..].split_once('\n') else { break };
        let position = out.len() + start - done;
        if read_line(&line[MARK.len()..], position as u32, &mut frames).is_some() {
            out += &text[done..start];
            done = start + line.len() + 1;
        }
    }
    if done == 0 {
        return (text, frames);
    }
    out += &text[done..];
    (out, frames)
}

/// `None` if the line is not the backend's.
fn read_line(line: &str, start: u32, frames: &mut Vec<StackFrame>) -> Option<()> {
    let decode = |digits| Some(String::from_utf8_lossy(&hex::decode(digits).ok()?).into_owned());
    match line.split(' ').collect::<Vec<_>>()[..] {
        ["variable", offset, bytes, name, function] => {
            let variable = StackVariable {
                name: decode(name)?,
                function: decode(function)?,
                offset: offset.parse().ok()?,
                bytes: bytes.parse().ok()?,
            };
            if frames.last().is_none_or(|frame| frame.start != start) {
                frames.push(StackFrame { start, ..StackFrame::default() });
            }
            frames.last_mut()?.variables.push(variable);
        }
        ["access", number] => {
            let frame = frames.last_mut()?;
            let variable = number.parse().ok().filter(|&number| number < frame.variables.len())?;
            frame.accesses.push(StackAccess { start, variable });
        }
        _ => return None,
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_become_frames_with_places_in_what_is_left() {
        let text = "{\n//ptxgen:variable 0 16 2561 6B\n//ptxgen:variable 16 4  6B\nmov;\n//ptxgen:access 1\nst;\n}\n\
                    {\n//ptxgen:variable 0 8 62 66\nret;\n}\n";
        let (left, frames) = take_frames(text.to_owned());
        assert_eq!(left, "{\nmov;\nst;\n}\n{\nret;\n}\n");
        assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.start)), [2, 15]);
        let second = StackVariable { name: String::new(), function: "k".to_owned(), offset: 16, bytes: 4 };
        assert_eq!(frames[0].variables[0].name, "%a");
        assert_eq!(frames[0].variables[1], second);
        assert_eq!(frames[0].accesses, [StackAccess { start: 7, variable: 1 }]);
    }

    #[test]
    fn a_comment_that_only_looks_like_one_stays() {
        let text = "{\n//ptxgen:access 0\n//ptxgen:variable x\n\t//ptxgen:variable 0 8 62 66\n}\n";
        assert_eq!(take_frames(text.to_owned()), (text.to_owned(), Vec::new()));
    }
}
