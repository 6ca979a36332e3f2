//! What mail programs and web archives do to text.

use super::edits::Edits;

const QUOTED: &str = "`>` before each line";
const TYPESET: &str = "typeset quotes, spaces and dashes";
const QUOTES: [&str; 4] = ["\u{201c}", "\u{201d}", "\u{201e}", "\u{2033}"];
const OTHERS: [(&str, &str); 9] = [
    ("\u{a0}", " "),
    ("\u{2002}", " "),
    ("\u{2009}", " "),
    ("\u{202f}", " "),
    ("\u{200b}", ""),
    ("\u{feff}", ""),
    ("\u{2013}", "-"),
    ("\u{2212}", "-"),
    ("\u{2026}", "..."),
];

/// Comments, and strings in plain quotes, stay as they are.
pub(super) fn clean(text: &[u8]) -> Edits {
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    let is_quoted = lines().map(<[u8]>::trim_ascii).all(|line| line.is_empty() || line.starts_with(b">"));
    let mut edits = Edits::default();
    let mut start = 0;
    for line in lines() {
        let mut at = line.iter().take_while(|byte| is_quoted && b"> \t".contains(byte)).count();
        if at != 0 {
            edits.replace(start..start + at, "", QUOTED);
        }
        // Within a string, whether a plain quote opened it.
        let mut string = None;
        while let Some(&byte) = line.get(at).filter(|&&byte| byte != b';' || string.is_some()) {
            let known = || QUOTES.map(|quote| (quote, "\"")).into_iter().chain(OTHERS);
            let is_open = !byte.is_ascii() && string != Some(true);
            let found =
                is_open.then(|| known().find(|(typeset, _)| line[at..].starts_with(typeset.as_bytes()))).flatten();
            if byte == b'"' || found.is_some_and(|(_, plain)| plain == "\"") {
                string = string.is_none().then_some(byte == b'"');
            }
            found.inspect(|(typeset, plain)| edits.replace(start + at..start + at + typeset.len(), *plain, TYPESET));
            at += found.map_or(1, |(typeset, _)| typeset.len());
        }
        start += line.len();
    }
    edits
}
