//! Where the symbols, types and target lines of an IR text are. LLVM's parser keeps no record of that.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{Kind, Token, tokens};

#[derive(Default)]
pub(crate) struct Index {
    /// Each `@name` where it is introduced, and whether that is a definition.
    symbols: FxHashMap<Vec<u8>, (Range<usize>, bool)>,
    /// The names of the defined functions, in the order of the text.
    bodies: Vec<Range<usize>>,
    types: FxHashMap<Vec<u8>, Range<usize>>,
    pub(crate) triple: Option<Range<usize>>,
    pub(crate) layout: Option<Range<usize>>,
    /// The value of each `"target-cpu"` attribute, at its first occurrence.
    cpus: FxHashMap<Vec<u8>, Range<usize>>,
    /// The value of each `"target-features"` attribute.
    features: FxHashSet<Vec<u8>>,
}

impl Index {
    pub(crate) fn new(text: &[u8]) -> Self {
        let mut index = Self::default();
        // Whether the function whose name comes next has a body.
        let mut function = None;
        let mut last: [Option<Token<'_>>; 2] = [None; 2];
        for token in tokens(text) {
            match (token.kind, token.text) {
                (Kind::Word, b"define" | b"declare") => function = Some(token.text == b"define"),
                (Kind::Global, _) => {
                    if let Some(has_body) = function.take() {
                        index.symbols.insert(token.value().into_owned(), (token.range(), has_body));
                        index.bodies.extend(has_body.then(|| token.range()));
                    }
                }
                _ => {}
            }
            if let [Some(left), Some(Token { kind: Kind::Punctuation(b'='), .. })] = last {
                index.assignment(left, token);
            }
            last = [last[1], Some(token)];
        }
        index
    }

    /// Takes note of `left = right`.
    fn assignment(&mut self, left: Token<'_>, right: Token<'_>) {
        match (left.kind, left.text, right.text) {
            (Kind::Global, _, linkage) => {
                let is_defined = !matches!(linkage, b"external" | b"extern_weak");
                self.symbols.insert(left.value().into_owned(), (left.range(), is_defined));
            }
            (Kind::Local, name, b"type") => drop(self.types.insert(name.to_vec(), left.range())),
            (Kind::Word, b"triple", _) => self.triple = Some(right.range()),
            (Kind::Word, b"datalayout", _) => self.layout = Some(right.range()),
            (Kind::String, b"\"target-cpu\"", _) => {
                self.cpus.entry(right.value().into_owned()).or_insert(right.range());
            }
            (Kind::String, b"\"target-features\"", _) => drop(self.features.insert(right.value().into_owned())),
            _ => {}
        }
    }

    /// Where a symbol is introduced, and whether that is a definition.
    pub(crate) fn symbol(&self, name: &[u8]) -> Option<(Range<usize>, bool)> {
        self.symbols.get(name).cloned()
    }

    /// The name of the function whose body contains `offset`.
    pub(crate) fn function_at(&self, offset: usize) -> Option<Range<usize>> {
        self.bodies[..self.bodies.partition_point(|name| name.start <= offset)].last().cloned()
    }

    /// Where a named type is defined. `name` is as written, with its `%`.
    pub(crate) fn named_type(&self, name: &str) -> Option<Range<usize>> {
        self.types.get(name.as_bytes()).cloned()
    }

    /// As they are written.
    pub(crate) fn type_names(&self) -> impl Iterator<Item = String> {
        self.types.keys().map(|name| String::from_utf8_lossy(name).into_owned())
    }

    pub(crate) fn target_cpus(&self) -> impl Iterator<Item = &str> {
        self.cpus.keys().filter_map(|name| str::from_utf8(name).ok())
    }

    pub(crate) fn target_features(&self) -> impl Iterator<Item = &str> {
        self.features.iter().filter_map(|list| str::from_utf8(list).ok()).flat_map(|list| list.split(','))
    }

    pub(crate) fn target_cpu(&self, value: &str) -> Option<Range<usize>> {
        self.cpus.get(value.as_bytes()).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_is_found_where_it_is_introduced_and_not_where_it_is_used() {
        let text =
            "; @g = no\ndefine void @f() {\n  store ptr @h, ptr @g\n}\n@g = global ptr @f\ndeclare void @\"h\"()";
        let index = Index::new(text.as_bytes());
        let at = |needle: &str| text.rfind(needle).unwrap();
        assert_eq!(index.symbol(b"g"), Some((at("@g = global")..at(" = global"), true)));
        assert_eq!(index.symbol(b"h").map(|(range, defined)| (range.start, defined)), Some((at("@\"h"), false)));
        assert_eq!(index.function_at(at("store")).map(|range| range.start), Some(at("@f()")));
    }
}
