//! Paths as the gate's files name them, and patterns for them.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use aho_corasick::AhoCorasick;
use glob::{MatchOptions, Pattern};

/// The way from a folder to a path, without following links.
pub(super) fn relative(path: &Path, folder: &Path) -> PathBuf {
    let parts = |path: &Path| {
        let mut parts = Vec::new();
        for part in std::path::absolute(Path::new(".").join(path)).unwrap_or_default().components() {
            match part {
                Component::ParentDir => drop(parts.pop()),
                Component::Normal(name) => parts.push(name.to_owned()),
                _ => {}
            }
        }
        parts
    };
    let path = parts(path);
    let folder = parts(folder);
    let common = path.iter().zip(&folder).take_while(|(one, other)| one == other).count();
    std::iter::repeat_n("..".into(), folder.len() - common).chain(path.into_iter().skip(common)).collect()
}

/// Numbered patterns. A path is tried only against those whose longest plain text it holds, so many cost little.
#[derive(Default)]
pub(super) struct Patterns {
    patterns: Vec<(usize, Pattern)>,
    index: Option<AhoCorasick>,
}

impl Patterns {
    pub(super) fn new<'w>(words: impl IntoIterator<Item = (usize, &'w String)>) -> Result<Self, String> {
        let parse = |(number, word): (usize, &String)| {
            let pattern = Pattern::new(word.trim_start_matches("./").trim_end_matches('/'));
            pattern.map(|pattern| (number, pattern)).map_err(|error| format!("`{word}`: {error}"))
        };
        let patterns: Vec<_> = words.into_iter().map(parse).collect::<Result<_, _>>()?;
        let index = (!patterns.is_empty()).then(|| AhoCorasick::new(patterns.iter().map(|(_, each)| plain_text(each))));
        Ok(Self { index: index.transpose().map_err(|error| error.to_string())?, patterns })
    }

    /// The numbers of those that match the path from `folder`, in order. One that matches a folder matches all in it.
    pub(super) fn matching(&self, path: &Path, folder: &Path) -> Vec<usize> {
        let Some(index) = &self.index else { return Vec::new() };
        let path = relative(path, folder);
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let candidates = index.find_overlapping_iter(path.as_os_str().as_encoded_bytes()).map(|found| found.pattern());
        let matches =
            |(_, pattern): &&(_, Pattern)| path.ancestors().any(|each| pattern.matches_path_with(each, options));
        let candidates = BTreeSet::from_iter(candidates).into_iter().map(|id| &self.patterns[id.as_usize()]);
        let mut numbers: Vec<_> = candidates.filter(matches).map(|&(number, _)| number).collect();
        numbers.dedup();
        numbers
    }
}

/// `**/` may stand for nothing, so a slash beside a wildcard is no plain text.
fn plain_text(pattern: &Pattern) -> &str {
    let (before, rest) = pattern.as_str().split_once('[').unwrap_or((pattern.as_str(), ""));
    let after = rest.rsplit_once(']').map_or("", |(_, after)| after);
    let runs = [before, after].into_iter().flat_map(|text| text.split(['*', '?']));
    runs.map(|run| run.trim_matches('/')).max_by_key(|run| run.len()).unwrap_or("")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_loses_no_match() {
        let words = ["**/k.ll", "a/**", "*", "[ab]/k.l?", "a/**/k.ll", "b", "*.ptx", "[!]]/k.ll"].map(str::to_owned);
        let patterns = Patterns::new(words.iter().enumerate()).unwrap();
        let matching = |path| patterns.matching(Path::new(path), Path::new("."));
        assert_eq!(matching("k.ll"), [0, 2]);
        assert_eq!(matching("a/k.ll"), [0, 1, 2, 3, 4, 7]);
        assert_eq!(matching("b/c/x.ptx"), [2, 5]);
    }
}
