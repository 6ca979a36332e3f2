//! Operands of instructions, and initialisers.

use super::{Parsed, Parser};
use crate::lexer::Kind;
use crate::tree::{Extent, Operand, OperandKind, Shape};

impl Parser<'_, '_> {
    #[inline]
    pub(super) fn push(&mut self, at: Extent, kind: OperandKind) {
        self.module.operands.push(Operand { at, kind });
    }

    /// Takes the current token as a word that is not looked up.
    pub(super) fn push_text(&mut self) {
        let at = self.advance();
        self.push(at, OperandKind::Text);
    }

    /// Makes a group of the operands from index `first` on, and of those that `rest` reads.
    pub(super) fn group(&mut self, shape: Shape, first: usize, rest: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let start = self.module.operands.get(first).map_or(self.token.at, |operand| operand.at);
        self.module.operands.insert(first, Operand { at: start, kind: OperandKind::Blank });
        self.nested(rest)?;
        let parts = (self.module.operands.len() - first - 1) as u32;
        self.module.operands[first] =
            Operand { at: start.to(self.previous), kind: OperandKind::Group { shape, parts } };
        Ok(())
    }

    /// Reads the operator at the cursor and `right`, and groups them with the operand at index `first`.
    pub(super) fn infix(&mut self, shape: Shape, first: usize, right: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.group(shape, first, |parser| {
            parser.advance();
            right(parser)
        })
    }

    /// Reads the operator at the cursor and a name.
    pub(super) fn prefixed(&mut self, shape: Shape) -> Parsed {
        self.infix(shape, self.module.operands.len(), Self::name)
    }

    /// Reads the bracket at the cursor, a list of elements and `close`.
    fn bracketed(&mut self, shape: Shape, close: u8, element: fn(&mut Self) -> Parsed) -> Parsed {
        let braces = u32::from(shape == Shape::Braces);
        self.infix(shape, self.module.operands.len(), |parser| {
            parser.open_braces += braces;
            if shape == Shape::Address || !parser.at(close) {
                parser.separated(element)?;
            }
            parser.expect(close)?;
            parser.open_braces -= braces;
            Ok(())
        })
    }

    /// The results or arguments of a call.
    pub(super) fn arguments(&mut self) -> Parsed {
        self.bracketed(Shape::Parentheses, b')', Self::operand)
    }

    pub(super) fn operand(&mut self) -> Parsed {
        let first = self.module.operands.len();
        match self.token.kind {
            _ if self.at_name() => {
                self.name()?;
                match self.token.kind {
                    Kind::Mark(b'+') => self.infix(Shape::Sum, first, Self::constant)?,
                    Kind::Mark(b'[') => self.infix(Shape::Element, first, |parser| {
                        parser.operand()?;
                        parser.expect(b']')
                    })?,
                    Kind::Mark(b'-') => {
                        return Err(self.expected_with("`+`", "write a negative offset as in `[base+-4]`"));
                    }
                    _ => {}
                }
            }
            Kind::Mark(b'[') => {
                self.bracketed(Shape::Address, b']', Self::operand)?;
                if self.token.kind == Kind::Dotted && self.text() == ".unified" {
                    self.infix(Shape::Unified, first, |_| Ok(()))?;
                }
            }
            Kind::Mark(b'{') => self.bracketed(Shape::Braces, b'}', Self::operand)?,
            Kind::Mark(b'!') if self.before_name() => self.prefixed(Shape::Not)?,
            Kind::Mark(b'-') if self.before_name() => self.prefixed(Shape::Negative)?,
            Kind::Word | Kind::Number | Kind::Mark(b'(' | b'+' | b'-' | b'!' | b'~') => self.constant()?,
            _ => return Err(self.expected("an operand")),
        }
        if self.at(b'|') { self.infix(Shape::Pair, first, Self::name) } else { Ok(()) }
    }

    #[inline]
    fn at_name(&self) -> bool {
        (self.token.kind == Kind::Word && self.text() != "WARP_SZ") || self.odd_name().is_some()
    }

    fn before_name(&self) -> bool {
        let next = self.peek();
        next.kind == Kind::Word && self.module.text(next.at) != "WARP_SZ"
    }

    /// The use of a declared name that is no identifier, if one begins here.
    #[inline]
    fn odd_name(&self) -> Option<Extent> {
        if self.odd_names.is_empty() {
            return None;
        }
        Some(self.name_like()).filter(|&at| self.odd_names.contains(self.module.text(at)))
    }

    /// A name with its selector, or `_`.
    #[inline]
    pub(super) fn name(&mut self) -> Parsed {
        if let Some(at) = self.odd_name() {
            self.resume_at(at.end);
            self.push(at, OperandKind::Name { end: at.end });
            return Ok(());
        }
        if self.token.kind != Kind::Word {
            return Err(self.expected("a name"));
        }
        let name = self.advance();
        // On the next line, a dotted word is far more likely a directive after a missing `;`.
        while self.token.kind == Kind::Dotted && !(self.starts_line() && self.at_directive()) {
            self.advance();
        }
        let is_blank = name.end - name.start == 1 && self.module.text(name) == "_";
        self.push(
            name.to(self.previous),
            if is_blank { OperandKind::Blank } else { OperandKind::Name { end: name.end } },
        );
        Ok(())
    }

    fn at_directive(&self) -> bool {
        self.at_item() || self.at_variable() || self.keyword().is_some()
    }

    /// What follows the `=` of a variable, or an element of it.
    pub(super) fn initialiser(&mut self) -> Parsed {
        let first = self.module.operands.len();
        if self.at(b'{') {
            return self.bracketed(Shape::Braces, b'}', Self::initialiser);
        }
        if !self.at_name() {
            self.constant()?;
            if !self.at(b'(') {
                return Ok(());
            }
            return self.infix(Shape::Mask, first, |parser| {
                parser.initialiser()?;
                parser.expect(b')')
            });
        }
        match self.peek().kind {
            Kind::Mark(b'=') => {
                self.push_text();
                return self.infix(Shape::Field, first, Self::text_or_constant);
            }
            Kind::Mark(b'(') if self.text() == "generic" => self.infix(Shape::Generic, first, |parser| {
                parser.advance();
                parser.name()?;
                parser.expect(b')')
            })?,
            _ => self.name()?,
        }
        if self.at(b'+') { self.infix(Shape::Sum, first, Self::constant) } else { Ok(()) }
    }

    fn text_or_constant(&mut self) -> Parsed {
        if self.token.kind != Kind::Word {
            return self.constant();
        }
        self.push_text();
        Ok(())
    }
}
