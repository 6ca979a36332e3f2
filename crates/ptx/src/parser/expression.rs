//! Constant expressions. They are evaluated as they are read, and only the value enters the tree.

use super::{Parsed, Parser};
use crate::constant::{Constant, precedence};
use crate::findings::quote;
use crate::lexer::Kind;
use crate::tree::{Extent, OperandKind};

/// The value of `WARP_SZ`.
const WARP_SIZE: i64 = 32;

impl Parser<'_, '_> {
    /// Reads an expression as an operand.
    pub(super) fn constant(&mut self) -> Parsed {
        let start = self.token.at;
        let value = self.conditional()?;
        self.push(start.to(self.previous), OperandKind::Constant(value));
        Ok(())
    }

    /// Reads an integer literal, where PTX takes no expression.
    pub(super) fn integer(&mut self) -> Parsed<u64> {
        let value = match self.token.kind {
            Kind::Number => Constant::of_literal(self.text()).and_then(Constant::integer),
            _ => (self.text() == "WARP_SZ").then_some(WARP_SIZE as u64),
        };
        let value = value.ok_or_else(|| self.expected("an integer"))?;
        self.advance();
        Ok(value)
    }

    /// Reads an integer literal as an operand.
    pub(super) fn push_integer(&mut self) -> Parsed {
        let value = self.integer()?;
        self.push(self.previous, OperandKind::Constant(Constant::Unsigned(value)));
        Ok(())
    }

    fn conditional(&mut self) -> Parsed<Constant> {
        let condition = self.binary(1)?;
        if !self.eat(b'?') {
            return Ok(condition);
        }
        let if_true = self.nested(Self::conditional)?;
        self.expect(b':')?;
        let if_false = self.nested(Self::conditional)?;
        Ok(if condition.is_true() { if_true } else { if_false })
    }

    fn binary(&mut self, loosest: u8) -> Parsed<Constant> {
        let mut left = self.unary()?;
        while !matches!(self.token.kind, Kind::Mark(b',' | b';' | b']'))
            && let Some(level) = precedence(self.text()).filter(|&level| level >= loosest)
        {
            let operator = self.advance();
            let right = self.nested(|parser| parser.binary(level + 1))?;
            left = self.outcome(operator, left.binary(self.module.text(operator), right))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Constant> {
        match self.token.kind {
            Kind::Number => {
                let text = self.text();
                let at = self.advance();
                Constant::of_literal(text).ok_or_else(|| {
                    let help = "a leading 0 means octal, `0f` takes 8 hex digits, `0d` 16, and `U` is the only suffix";
                    self.error(at, format!("{} is not a number", quote(text)), help)
                })
            }
            Kind::Mark(mark @ (b'+' | b'-' | b'!' | b'~')) => {
                let operator = self.advance();
                let value = self.nested(Self::unary)?;
                self.outcome(operator, value.unary(mark))
            }
            Kind::Mark(b'(') => {
                self.advance();
                if matches!(self.text(), ".s64" | ".u64") {
                    return self.cast();
                }
                let value = self.nested(Self::conditional)?;
                self.expect(b')')?;
                Ok(value)
            }
            Kind::Word if self.text() == "WARP_SZ" => {
                self.advance();
                Ok(Constant::Signed(WARP_SIZE))
            }
            _ => Err(self.expected("a constant")),
        }
    }

    fn cast(&mut self) -> Parsed<Constant> {
        let unsigned = self.text() == ".u64";
        let operator = self.advance();
        self.expect(b')')?;
        let bits = self.nested(Self::unary)?.integer();
        self.outcome(operator, bits.map(|bits| Constant::of_bits(bits, unsigned)).ok_or("takes only integers"))
    }

    fn outcome(&mut self, operator: Extent, result: Result<Constant, &str>) -> Parsed<Constant> {
        result.map_err(|fault| {
            let message = format!("the operator `{}` {fault}", self.module.text(operator));
            self.error(operator, message, "change its operands, or write the value itself")
        })
    }
}
