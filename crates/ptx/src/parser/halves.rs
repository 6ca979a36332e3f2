//! Reading a long text from its start and from its middle at once.
//!
//! The middle is a guess. What was read from there counts only if the first parser arrives at the same token between
//! two items, and the second had nothing to report, so the tree is always the one that a single parser makes.

use memchr::memmem;

use super::Parser;
use crate::thread;
use crate::tree::{ItemKind, Module, Statement};

impl<'a> Parser<'a, '_> {
    /// Reads all items, or those up to some point that is between two.
    pub(super) fn items_in_halves(&mut self) {
        let text = self.module.text;
        // DWARF sections after the last body may be more than half of the text.
        let (first, second) = text.as_bytes().split_at(text.len() / 2);
        let later = memmem::find(second, b"\n}").map(|at| first.len() + at);
        let Some(end_of_body) = later.or_else(|| memmem::rfind(first, b"\n}")) else { return };
        let mut findings = self.findings.empty();
        let mut second = Parser::new(text, (end_of_body + 2) as u32, &mut findings);
        let middle = second.token.at.start;
        thread::both(|| self.items_before(middle), || second.items_before(u32::MAX));
        // An odd name of the first half changes how its uses are read.
        if self.token.at.start == middle
            && self.odd_names.is_empty()
            && second.findings.is_empty()
            && !self.findings.is_full()
        {
            append(&mut self.module, second.module);
            self.token = second.token;
        }
    }
}

/// Adds the nodes of `later`, which refer to each other by indices that start at 0.
fn append<'a>(module: &mut Module<'a>, later: Module<'a>) {
    let functions = module.functions.len() as u32;
    let variables = module.variables.len() as u32;
    let statements = module.statements.len() as u32;
    let directives = module.directives.len() as u32;
    let operands = module.operands.len() as u32;
    module.operands.extend(later.operands);
    module.items.extend(later.items.into_iter().map(|mut item| {
        match &mut item.kind {
            ItemKind::Directive(index) => *index += directives,
            ItemKind::Variables(run) => run.shift(variables),
            ItemKind::Function(index) => *index += functions,
            ItemKind::Section(run) => run.shift(statements),
            ItemKind::Dwarf => {}
        }
        item
    }));
    module.functions.extend(later.functions.into_iter().map(|mut function| {
        function.attributes.shift(directives);
        function.results.shift(variables);
        function.parameters.shift(variables);
        function.directives.shift(directives);
        function.body.iter_mut().for_each(|body| body.shift(statements));
        function
    }));
    module.variables.extend(later.variables.into_iter().map(|mut variable| {
        variable.attributes.shift(directives);
        variable.pointer.shift(directives);
        variable.dimensions.shift(operands);
        variable.initialiser.shift(operands);
        variable
    }));
    module.directives.extend(later.directives.into_iter().map(|mut directive| {
        directive.operands.shift(operands);
        directive
    }));
    module.statements.extend(later.statements.into_iter().map(|mut statement| {
        match &mut statement {
            Statement::Instruction(instruction) => {
                instruction.guard.shift(operands);
                instruction.operands.shift(operands);
            }
            Statement::Variables(run) => run.shift(variables),
            Statement::Directive(index) => *index += directives,
            Statement::Function(index) => *index += functions,
            Statement::Open { close } => *close += statements,
            Statement::Label(_) | Statement::Close => {}
        }
        statement
    }));
}
