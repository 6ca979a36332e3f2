//! What rewrites must do to the PTX, since no IR makes the backend write it.

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

/// Stand-ins for variables are named this, then a number, then `_`.
pub(super) const STAND_IN: &str = "__ptxgen_forward_";

#[derive(Default)]
pub(crate) struct Edits {
    /// The variable that each stand-in is for.
    pub(super) forward: Vec<String>,
    /// The linkage to put before the declarations of each symbol.
    pub(super) linkages: FxHashMap<String, &'static str>,
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$')
}

/// The name that a top-level line declares.
fn declared(line: &str) -> Option<&str> {
    let rest = line.strip_prefix('.')?;
    let head = match rest.split_once(".func").map(|(_, rest)| rest).or(rest.strip_prefix("func")).map(str::trim_start) {
        Some(rest) if rest.starts_with('(') => rest.split_once(')')?.1,
        Some(rest) => rest,
        None => rest.split(" = ").next()?.rsplit_once(' ')?.1,
    };
    head.trim_start().split(|each| !is_in_name(each)).next()
}

impl Edits {
    pub(crate) fn is_empty(&self) -> bool {
        self.forward.is_empty() && self.linkages.is_empty()
    }

    pub(crate) fn apply(&self, ptx: Vec<u8>) -> Vec<u8> {
        let ptx = negative_offsets(ptx);
        if self.is_empty() {
            return ptx;
        }
        let text = crate::ptx::post_process(ptx);
        let wanted: FxHashSet<&str> = self.forward.iter().map(String::as_str).collect();
        let definitions: FxHashMap<&str, &str> = text
            .lines()
            .filter_map(|line| Some((declared(line).filter(|name| wanted.contains(name))?, line)))
            .collect();
        let variable =
            |rest: &str| rest.split_once('_').and_then(|(number, _)| self.forward.get(number.parse::<usize>().ok()?));
        let mut out = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            let name = declared(line).unwrap_or("");
            // A declaration must have the very type of the definition.
            if let Some(definition) =
                name.strip_prefix(STAND_IN).and_then(variable).and_then(|name| definitions.get(name.as_str()))
            {
                let declarator = definition.split(" = ").next().unwrap_or(definition).trim_end_matches(';');
                let declarator = [".visible ", ".weak ", ".common "]
                    .iter()
                    .fold(declarator, |rest, linkage| rest.trim_start_matches(linkage));
                out += &format!(".extern {declarator};\n");
                continue;
            }
            if let Some(linkage) = self
                .linkages
                .get(name)
                .filter(|_| ![".visible", ".extern", ".weak", ".common"].iter().any(|own| line.starts_with(own)))
            {
                out += linkage;
            }
            let mut parts = line.split(STAND_IN);
            out += parts.next().unwrap_or("");
            for part in parts {
                match variable(part).zip(part.split_once('_')) {
                    Some((name, (_, rest))) => out += &format!("{name}{rest}"),
                    None => out += &format!("{STAND_IN}{part}"),
                }
            }
        }
        out.into_bytes()
    }
}

/// LLVM writes `name-4` in an initialiser, and PTX has only `name+-4`.
fn negative_offsets(ptx: Vec<u8>) -> Vec<u8> {
    let mut signs = Vec::new();
    let mut done = 0;
    for equals in memmem::find_iter(&ptx, b" = ") {
        if equals < done {
            continue;
        }
        let start = memchr::memrchr(b'\n', &ptx[..equals]).map_or(0, |newline| newline + 1);
        done = memchr::memchr(b'\n', &ptx[equals..]).map_or(ptx.len(), |length| equals + length);
        if ptx[start] == b'.' && !ptx[start..equals].contains(&b'"') {
            let follows_name = |&sign: &usize| is_in_name(char::from(ptx[sign - 1])) || ptx[sign - 1] == b')';
            signs.extend(memchr::memchr_iter(b'-', &ptx[equals..done]).map(|sign| equals + sign).filter(follows_name));
        }
    }
    if signs.is_empty() {
        return ptx;
    }
    let bounds: Vec<usize> = std::iter::once(0).chain(signs).chain([ptx.len()]).collect();
    bounds.windows(2).map(|pair| &ptx[pair[0]..pair[1]]).collect::<Vec<_>>().join(&b'+')
}
