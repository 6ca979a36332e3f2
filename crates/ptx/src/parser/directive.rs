//! Directives, and sections of debug data.

use super::{Parsed, Parser};
use crate::keywords::Keyword;
use crate::lexer::Kind;
use crate::tree::{Directive, Extent, Run, Shape, Statement};

/// What can follow `.ptr`.
const POINTEES: [&str; 7] = [".global", ".shared", ".const", ".local", ".texref", ".samplerref", ".surfref"];

impl Parser<'_, '_> {
    /// Reads the directive that `keyword` at the cursor begins, and returns its index.
    pub(super) fn directive(&mut self, keyword: Keyword) -> Parsed<u32> {
        use Keyword as K;
        let start = self.advance();
        let first = self.module.operands.len();
        match keyword {
            K::Version => self.text_of(Kind::Number, "a version, such as `7.8`")?,
            K::Target => self.separated(|parser| parser.text_of(Kind::Word, "a target, such as `sm_80`"))?,
            K::File => self.file()?,
            K::Loc => self.location()?,
            K::LocIntermediate => (0..3).try_for_each(|_| self.push_integer())?,
            K::Pragma => self.separated(|parser| parser.text_of(Kind::String, "a string"))?,
            K::Language => self.separated(|parser| match parser.token.kind {
                Kind::Number => parser.push_integer(),
                _ => parser.text_of(Kind::String, "a string"),
            })?,
            K::Alias => {
                self.name()?;
                self.expect(b',')?;
                self.name()?;
            }
            K::CallTargets => self.separated(Self::name)?,
            K::BranchTargets => self.separated(Self::branch_target)?,
            K::MaxNTid | K::ReqNTid | K::ReqNCtaPerCluster => self.separated(Self::push_integer)?,
            K::B8 | K::B16 | K::B32 | K::B64 => self.separated(Self::datum)?,
            K::Unified => {
                self.expect(b'(')?;
                self.separated(Self::push_integer)?;
                self.expect(b')')?;
            }
            K::Ptr if POINTEES.contains(&self.text()) => self.push_text(),
            K::Ptr | K::Section | K::Managed | K::NoReturn | K::ExplicitCluster | K::BlocksAreClusters => {}
            K::AddressSize
            | K::Align
            | K::MaxNReg
            | K::LocalMaxNReg
            | K::MinNCtaPerSm
            | K::MaxNCtaPerSm
            | K::MaxClusterRank
            | K::MinPerCtaMemory
            | K::AbiPreserve
            | K::AbiPreserveControl => self.push_integer()?,
        }
        if matches!(keyword, K::Pragma | K::Alias | K::CallTargets | K::BranchTargets) {
            self.semicolon()?;
        }
        let operands = Run::since(first, &self.module.operands);
        self.module.directives.push(Directive { keyword, at: start.to(self.previous), operands });
        Ok(self.module.directives.len() as u32 - 1)
    }

    fn text_of(&mut self, kind: Kind, what: &str) -> Parsed {
        if self.token.kind != kind {
            return Err(self.expected(what));
        }
        self.push_text();
        Ok(())
    }

    /// `INDEX "path"`, perhaps with a time stamp and a size.
    fn file(&mut self) -> Parsed {
        self.push_integer()?;
        self.text_of(Kind::String, "a path in quotes")?;
        let goes_on = self.token.at.start == self.previous.end && !self.at(b',') && self.token.kind != Kind::End;
        if goes_on && self.module.text(self.previous).ends_with("\\\"") {
            return Err(self.expected_with("the end of `.file`", "ptxas ends a string at `\\\"`; write `\\042`"));
        }
        if self.eat(b',') { self.separated(Self::push_integer) } else { Ok(()) }
    }

    /// `FILE LINE COLUMN`, perhaps with the function and the place at which it was inlined.
    fn location(&mut self) -> Parsed {
        (0..3).try_for_each(|_| self.push_integer())?;
        if self.eat(b',') {
            self.word("function_name")?;
            self.datum()?;
            self.expect(b',')?;
            self.word("inlined_at")?;
            (0..3).try_for_each(|_| self.push_integer())?;
        }
        Ok(())
    }

    fn word(&mut self, word: &str) -> Parsed {
        if self.text() != word {
            return Err(self.expected(&format!("`{word}`")));
        }
        self.advance();
        Ok(())
    }

    fn branch_target(&mut self) -> Parsed {
        if self.token.kind != Kind::Word || self.peek().kind != Kind::Mark(b'<') {
            return self.name();
        }
        let first = self.module.operands.len();
        self.push_text();
        self.infix(Shape::Labels, first, |parser| {
            parser.push_integer()?;
            parser.expect(b'>')
        })
    }

    /// A number, a label or section with an offset, or the distance between two labels.
    fn datum(&mut self) -> Parsed {
        if !matches!(self.token.kind, Kind::Word | Kind::Dotted) {
            return self.constant();
        }
        let first = self.module.operands.len();
        self.push_text();
        match self.token.kind {
            Kind::Mark(b'+') => self.infix(Shape::Sum, first, Self::constant),
            Kind::Mark(b'-') => self.infix(Shape::Difference, first, |parser| parser.text_of(Kind::Word, "a label")),
            _ => Ok(()),
        }
    }

    /// Reads `.section NAME { ... }`, and returns the name and the data.
    pub(super) fn section(&mut self) -> Parsed<(Extent, Run<Statement>)> {
        self.advance();
        if !matches!(self.token.kind, Kind::Word | Kind::Dotted) {
            return Err(self.expected("the name of a section"));
        }
        self.token.at.end = self.lexer.take_modifiers();
        let name = self.advance();
        self.expect(b'{')?;
        let first = self.module.statements.len();
        while !self.eat(b'}') {
            let start = self.token.at;
            let bytes = self.module.text.as_bytes();
            if self.is_done() || self.at_item() {
                return Err(self.expected("`}`"));
            }
            // DWARF is millions of these, and no rule has anything to say of them.
            let plain =
                std::iter::successors(Some(start.start as usize), |&line| after_plain_bytes(bytes, line)).last();
            if let Some(end) = plain.filter(|&end| end > start.start as usize && self.module.statements.len() > first) {
                self.resume_at(end as u32 - 1);
                continue;
            }
            match self.section_line() {
                Ok(statement) => self.module.statements.push(statement),
                Err(_) => {
                    while !self.is_done() && !self.at(b'}') && (self.token.at == start || !self.starts_line()) {
                        self.advance();
                    }
                }
            }
        }
        Ok((name, Run::since(first, &self.module.statements)))
    }

    /// Skips `.nv_intermediate_source_section { ... }`, which holds the text of another language.
    pub(super) fn source_section(&mut self) -> Parsed {
        self.advance();
        self.expect(b'{')?;
        let mut depth = 1;
        while depth > 0 {
            if self.text() == ".source_begin" {
                let start = self.token.at.end;
                let length = self.module.text[start as usize..].find(".source_end");
                self.resume_at(length.map_or(self.module.text.len() as u32, |length| start + length as u32));
            }
            if self.is_done() {
                return Err(self.expected("`}`"));
            }
            depth += i32::from(self.at(b'{')) - i32::from(self.at(b'}'));
            self.advance();
        }
        Ok(())
    }

    fn section_line(&mut self) -> Parsed<Statement> {
        if let Some(keyword @ (Keyword::B8 | Keyword::B16 | Keyword::B32 | Keyword::B64)) = self.keyword() {
            return self.directive(keyword).map(Statement::Directive);
        }
        if self.token.kind != Kind::Word {
            return Err(self.expected("a label, `.b8`, `.b16`, `.b32` or `.b64`"));
        }
        let name = self.advance();
        self.expect(b':')?;
        Ok(Statement::Label(name))
    }
}

/// Where the next line starts, if this one is a `.b8` of decimal bytes and nothing else, and the next is data too.
fn after_plain_bytes(text: &[u8], start: usize) -> Option<usize> {
    let line = text[start..].strip_prefix(b".b8 ")?;
    let mut value = None;
    for (index, &byte) in line.iter().enumerate() {
        value = match (byte, value) {
            // A leading zero makes it octal.
            (b'0'..=b'9', None | Some(1..)) => Some(value.unwrap_or(0_u8).checked_mul(10)?.checked_add(byte - b'0')?),
            (b',', Some(_)) => None,
            (b'\n', Some(_)) if line[index + 1..].starts_with(b".b") => return Some(start + ".b8 ".len() + index + 1),
            _ => return None,
        };
    }
    None
}
