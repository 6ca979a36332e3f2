//! Reads PTX text into a [`Module`], in one pass and with one token of lookahead.
//!
//! After a syntax error the parser skips to the end of the statement or item and goes on, so one run finds every
//! error. This file has the cursor, the recovery and the top level.

mod body;
mod declaration;
mod directive;
mod expression;
mod halves;
mod operand;

use rustc_hash::FxHashSet;

use super::findings::{Findings, quote};
use super::keywords::{Keyword, Linkage, Space};
use super::lexer::{Kind, Lexer, Token, tokens};
use super::limits;
use super::tree::{Extent, Item, ItemKind, Module, stem};
use crate::diagnostic::Rule;

/// A syntax error that has been reported. The caller that can find a place to go on recovers.
struct Reported;

type Parsed<T = ()> = Result<T, Reported>;

struct Parser<'a, 'f> {
    lexer: Lexer<'a>,
    token: Token,
    /// The token before `token`.
    previous: Extent,
    module: Module<'a>,
    findings: &'f mut Findings,
    /// How many operands or expressions are open.
    depth: u32,
    /// How many braces of operands are open. An error leaves it as it was, for recovery to close them.
    open_braces: u32,
    /// Declared names that are more than one token, such as `a.b`. Their uses are read whole too.
    odd_names: FxHashSet<&'a str>,
    /// Where the last error was, so that one token is blamed only once.
    blamed: Option<u32>,
}

pub(super) fn parse<'a>(text: &'a str, findings: &mut Findings, on_two_cores: bool) -> Module<'a> {
    if text.len() > limits::TEXT_BYTES {
        findings.error(Rule::PtxSyntax, Extent::default(), "the text is 4 GiB or longer", "split the module");
        return Module { is_partial: true, ..Module::default() };
    }
    // A rule reports the byte order mark.
    let mut parser = Parser::new(text, if text.starts_with('\u{feff}') { 3 } else { 0 }, findings);
    if on_two_cores {
        parser.items_in_halves();
    }
    parser.items_before(u32::MAX);
    parser.module.end = parser.token.at.start;
    parser.module
}

impl<'a, 'f> Parser<'a, 'f> {
    fn new(text: &'a str, start: u32, findings: &'f mut Findings) -> Self {
        let mut lexer = Lexer::new(text, start);
        let mut module = Module { text, ..Module::default() };
        // Compiler output has about this many bytes to a node.
        let bytes = text.len() - start as usize;
        module.operands.reserve(bytes / 12);
        module.statements.reserve(bytes / 32);
        module.variables.reserve(bytes / 128);
        Self {
            token: lexer.next(),
            lexer,
            previous: Extent::default(),
            module,
            findings,
            depth: 0,
            open_braces: 0,
            odd_names: FxHashSet::default(),
            blamed: None,
        }
    }

    /// Reads the items that begin before an offset.
    fn items_before(&mut self, end: u32) {
        while !self.is_done() && self.token.at.start < end {
            let start = self.token.at;
            if self.item().is_err() {
                self.skip_item(start);
            }
        }
    }

    fn item(&mut self) -> Parsed {
        let start = self.token.at;
        let (name, kind) = match (self.token.kind, self.keyword()) {
            (Kind::Dwarf, _) => {
                self.advance();
                (None, ItemKind::Dwarf)
            }
            _ if self.text() == ".nv_intermediate_source_section" => return self.source_section(),
            (_, Some(Keyword::Section)) => {
                let (name, data) = self.section()?;
                (Some(name), ItemKind::Section(data))
            }
            (_, Some(keyword)) if is_module_directive(keyword) => (None, ItemKind::Directive(self.directive(keyword)?)),
            _ => {
                let linkage = self.linkage();
                if matches!(self.text(), ".entry" | ".func") {
                    let index = self.function(linkage)?;
                    (Some(self.module.functions[index as usize].name), ItemKind::Function(index))
                } else if self.at_variable() {
                    let variables = self.variables(linkage)?;
                    (self.module[variables].first().map(|first| first.name), ItemKind::Variables(variables))
                } else {
                    let help = "outside a function, PTX has only `.entry`, `.func`, variables and directives";
                    return Err(self.expected_with("a declaration", help));
                }
            }
        };
        let name = name.map(|name| self.module.text(name));
        self.module.items.push(Item { at: start.to(self.previous), name, kind });
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.token.kind == Kind::End || self.findings.is_full()
    }

    fn text(&self) -> &'a str {
        self.module.text(self.token.at)
    }

    fn keyword(&self) -> Option<Keyword> {
        if self.token.kind == Kind::Dotted { Keyword::of(self.text()) } else { None }
    }

    /// Moves past the current token, and returns where it was.
    fn advance(&mut self) -> Extent {
        self.previous = self.token.at;
        self.token = self.lexer.next();
        self.previous
    }

    /// Goes on reading at `position`, as if a token had ended there.
    fn resume_at(&mut self, position: u32) {
        self.lexer = Lexer::new(self.module.text, position);
        self.token.at = Extent { start: self.token.at.start.min(position), end: position };
        self.advance();
    }

    fn peek(&self) -> Token {
        let mut lexer = self.lexer;
        lexer.next()
    }

    fn at(&self, mark: u8) -> bool {
        self.token.kind == Kind::Mark(mark)
    }

    #[inline]
    fn eat(&mut self, mark: u8) -> bool {
        let found = self.at(mark);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, mark: u8) -> Parsed {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(mark)))) }
    }

    /// Reads one or more elements with commas between them.
    fn separated(&mut self, mut element: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        element(self)?;
        while self.eat(b',') {
            element(self)?;
        }
        Ok(())
    }

    fn starts_line(&self) -> bool {
        self.module.text(Extent { start: self.previous.end, end: self.token.at.start }).contains(['\n', '\r'])
    }

    /// Ends a statement. One that lacks only its `;` at the end of a line is reported and kept.
    #[inline]
    fn semicolon(&mut self) -> Parsed {
        if self.eat(b';') { Ok(()) } else { self.missing_semicolon() }
    }

    #[cold]
    fn missing_semicolon(&mut self) -> Parsed {
        let begins_another = matches!(self.token.kind, Kind::Word | Kind::Dotted | Kind::Mark(b'@' | b'{' | b'}'));
        if self.token.kind != Kind::End && !(begins_another && self.starts_line()) {
            return Err(self.expected_with("`;`", "put `,` between operands, and `;` at the end of the statement"));
        }
        let message = format!("expected `;` after {}", quote(self.module.text(self.previous)));
        self.error(self.previous, message, "end the statement with `;`");
        Ok(())
    }

    /// Runs `inner` one level deeper, if the limit allows.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= limits::NESTING {
            let message = format!("{} is nested more than {} levels deep", quote(self.text()), limits::NESTING);
            return Err(self.error(self.token.at, message, "ptxgen reads no deeper; write the value more simply"));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    #[cold]
    fn error(&mut self, at: Extent, message: String, help: &str) -> Reported {
        if self.blamed.replace(at.start) != Some(at.start) {
            self.findings.error(Rule::PtxSyntax, at, message, help);
        }
        Reported
    }

    #[cold]
    fn expected(&mut self, what: &str) -> Reported {
        self.expected_with(what, &format!("write {what} here"))
    }

    #[cold]
    fn expected_with(&mut self, what: &str, help: &str) -> Reported {
        let Token { kind, at } = self.token;
        let found = self.text();
        let (at, message, help) = match (kind, found.as_bytes()) {
            (Kind::End, _) => (self.previous, format!("expected {what}, found the end of the file"), help),
            (Kind::Invalid, [b'/', ..]) => {
                (Extent { end: at.start + 2, ..at }, "the comment that `/*` opens never ends".into(), "add `*/`")
            }
            (Kind::Invalid, [b'"', ..]) => (at, format!("the string {} never ends", quote(found)), "add a `\"`"),
            (Kind::Invalid, [b'#', ..]) => {
                (at, format!("{} is meant for a preprocessor", quote(found)), "ptxas has none: run `cpp` first")
            }
            _ => (at, format!("expected {what}, found {}", quote(found)), help),
        };
        self.error(at, message, help)
    }

    /// Whether the token can only begin a top-level item.
    fn at_item(&self) -> bool {
        let text = self.text();
        matches!(text, ".entry" | ".func" | ".section") || Linkage::of(text).is_some()
    }

    /// Skips to the next top-level item, over any function body or the remains of one.
    fn skip_item(&mut self, start: Extent) {
        let mut braces = std::mem::take(&mut self.open_braces);
        if self.token.at == start {
            braces += u32::from(self.at(b'{'));
            self.advance();
        }
        while self.token.kind != Kind::End && !self.at_item() {
            let is_variable = matches!(Space::of(self.text()), Some(Space::Global | Space::Const | Space::Shared));
            let may_begin = is_variable || self.keyword().is_some_and(is_module_directive);
            if braces == 0 && may_begin && (self.starts_line() || self.module.text(self.previous) == ";") {
                break;
            }
            braces = (braces + u32::from(self.at(b'{'))).saturating_sub(self.at(b'}').into());
            self.advance();
        }
        self.note_skipped(start);
    }

    /// Records that the text from `start` to here is not in the tree.
    fn note_skipped(&mut self, start: Extent) {
        let text = self.module.text;
        let words = tokens(text, start.to(self.previous)).filter(|token| token.kind == Kind::Word);
        self.module.skipped_stems.extend(words.map(|word| stem(&text[word.at.range()])));
        self.module.is_partial = true;
    }
}

fn is_module_directive(keyword: Keyword) -> bool {
    use Keyword::{AddressSize, Alias, File, Pragma, Target, Version};
    matches!(keyword, Version | Target | AddressSize | File | Pragma | Alias)
}
