//! Function bodies: blocks, labels and instructions.

use super::{Parsed, Parser};
use crate::diagnostic::Rule;
use crate::findings::quote;
use crate::keywords::Keyword;
use crate::lexer::Kind;
use crate::target::limits;
use crate::tree::{Extent, FunctionKind, Instruction, Run, Shape, Statement};

impl Parser<'_, '_> {
    /// Reads from the `{` of the function `name` to its `}`. The blocks of the result are always balanced.
    pub(super) fn body(&mut self, name: Extent) -> Run<Statement> {
        let first = self.module.statements.len();
        let brace = self.token.at;
        let mut open = Vec::new();
        let mut too_deep = None;
        while !self.is_done() {
            let start = self.token.at;
            if self.eat(b'{') {
                too_deep = too_deep.or((open.len() > limits::BLOCK_DEPTH).then_some(start));
                open.push(self.module.statements.len());
                self.module.statements.push(Statement::Open { close: 0 });
            } else if self.eat(b'}') {
                self.close_block(open.pop());
                if open.is_empty() {
                    break;
                }
            } else if self.token.kind == Kind::Dotted && self.at_definition() {
                break;
            } else {
                match self.statement() {
                    Ok(statement) => self.module.statements.extend(statement),
                    Err(_) => self.skip_statement(start),
                }
            }
        }
        if let Some(at) = too_deep {
            let message = format!("blocks are nested more than {} levels deep", limits::BLOCK_DEPTH);
            self.findings.error(Rule::PtxSyntax, at, message, "ptxas reads no deeper; close blocks sooner");
        }
        // An error at the very end, such as an open comment, already explains the missing brace.
        if !open.is_empty() && self.blamed.is_none_or(|blamed| blamed < self.previous.start) {
            let message = format!("the body of {} has a `{{` that is never closed", quote(self.module.text(name)));
            self.error(brace, message, "add the missing `}`");
        }
        while !open.is_empty() {
            self.close_block(open.pop());
        }
        Run::since(first, &self.module.statements)
    }

    fn close_block(&mut self, open: Option<usize>) {
        let open = open.expect("a body is read only while a block is open");
        self.module.statements[open] = Statement::Open { close: self.module.statements.len() as u32 };
        self.module.statements.push(Statement::Close);
    }

    /// Whether a section or a function with a body begins here, which cannot be inside a function.
    fn at_definition(&self) -> bool {
        if !self.at_item() {
            return false;
        }
        // The bound keeps the time linear. A longer signature is read as a declaration, and fails at its `{`.
        const LOOKAHEAD: usize = 1024;
        let mut lexer = self.lexer;
        let mut rest = std::iter::repeat_with(|| lexer.next().kind).take(LOOKAHEAD);
        rest.find(|kind| matches!(kind, Kind::Mark(b';' | b'=' | b'{') | Kind::End)) == Some(Kind::Mark(b'{'))
    }

    fn statement(&mut self) -> Parsed<Option<Statement>> {
        Ok(Some(match self.token.kind {
            Kind::Word | Kind::Mark(b'@') => self.instruction_or_label()?,
            Kind::Dotted => self.dotted_statement()?,
            Kind::Dwarf => {
                self.advance();
                return Ok(None);
            }
            _ => return Err(self.expected_with("a statement", "remove it, or begin an instruction with its opcode")),
        }))
    }

    fn dotted_statement(&mut self) -> Parsed<Statement> {
        use Keyword::{Alias, BranchTargets, CallTargets, Loc, LocIntermediate, Pragma, Target};
        if let Some(keyword @ (Loc | LocIntermediate | Pragma | BranchTargets | CallTargets | Alias | Target)) =
            self.keyword()
        {
            return self.directive(keyword).map(Statement::Directive);
        }
        let linkage = self.linkage();
        let kind = match self.text() {
            ".callprototype" => FunctionKind::Prototype,
            ".func" => FunctionKind::Func,
            ".entry" => FunctionKind::Entry,
            _ if self.at_variable() => return self.variables(linkage).map(Statement::Variables),
            _ if self.peek().kind == Kind::Mark(b':') => {
                let name = self.advance();
                self.advance();
                return Ok(Statement::Label(name));
            }
            _ => return Err(self.expected_with("a statement", "a declaration begins with a space, such as `.reg`")),
        };
        self.declaration(kind, linkage).map(Statement::Function)
    }

    fn instruction_or_label(&mut self) -> Parsed<Statement> {
        let first = self.module.operands.len();
        if self.eat(b'@') {
            if self.at(b'!') {
                self.prefixed(Shape::Not)?
            } else {
                self.name()?
            }
            if self.token.kind != Kind::Word {
                return Err(self.expected("an instruction"));
            }
        }
        let guard = Run::since(first, &self.module.operands);
        let is_call = self.text() == "call";
        self.token.at.end = self.lexer.take_modifiers();
        let mut mnemonic = self.advance();
        if guard.is_empty() && self.eat(b':') {
            return Ok(Statement::Label(mnemonic));
        }
        while self.token.kind == Kind::Dotted {
            mnemonic = mnemonic.to(self.advance());
        }
        let first = self.module.operands.len();
        if !self.at(b';') && !self.at(b'}') {
            self.separated(|parser| if is_call && parser.at(b'(') { parser.arguments() } else { parser.operand() })?;
        }
        self.semicolon()?;
        Ok(Statement::Instruction(Instruction { guard, mnemonic, operands: Run::since(first, &self.module.operands) }))
    }

    /// Skips past the next `;`, or up to the `}` of the block.
    fn skip_statement(&mut self, start: Extent) {
        let mut braces = std::mem::take(&mut self.open_braces);
        // These have no `;` to look for.
        let is_line = matches!(self.module.text(start), ".loc" | ".file") || self.token.kind == Kind::Invalid;
        while self.token.kind != Kind::End && !self.eat(b';') {
            if self.token.at != start && (self.at_item() || is_line && self.starts_line()) {
                break;
            }
            match self.token.kind {
                Kind::Mark(b'{') => braces += 1,
                Kind::Mark(b'}') if braces > 0 => braces -= 1,
                // In `a, b}, [c];` the brace ends a vector that lacks its `{`.
                Kind::Mark(b'}') if !matches!(self.peek().kind, Kind::Mark(b',' | b';' | b']' | b'|')) => break,
                _ => {}
            }
            self.advance();
        }
        self.note_skipped(start);
    }
}
