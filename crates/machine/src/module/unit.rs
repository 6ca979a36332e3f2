//! One text of a module, parsed once.
//!
//! A node is an index into the tree's list of operands.

use std::ops::Range;
use std::sync::OnceLock;

use ptxgen_ptx::diagnostic::{FileId, Source, Span};
use ptxgen_ptx::target::Gpu;
use ptxgen_ptx::tree::{Instruction, OperandKind, Shape, Statement, Variable};
use ptxgen_ptx::{self as ptx, Binding, Keyword, Mnemonic, Mnemonics, Resolved, StackFrame};
use rustc_hash::FxHashSet;

use super::seeds;

self_cell::self_cell!(
    struct Parsed {
        owner: String,
        #[covariant]
        dependent: Resolved,
    }
);

/// A variable of the text, and for `name<N>` its number.
pub(crate) type Key = (u32, u32);

pub(crate) struct Unit {
    /// Code that the device supplies has none.
    pub(super) source: Option<(FileId, Source)>,
    parsed: Parsed,
    pub(super) mnemonics: Mnemonics,
    pub(crate) target: Option<Gpu>,
    /// In text order.
    pub(super) frames: Vec<StackFrame>,
    seeds: OnceLock<FxHashSet<u32>>,
}

/// The element of a vector that `.x` or `.r` selects.
pub(crate) fn axis(selector: &str) -> Option<usize> {
    ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|&each| each == selector).map(|index| index % 4)
}

impl Unit {
    pub(super) fn new(file: FileId, source: &Source) -> Self {
        let text = String::from_utf8_lossy(source.bytes()).into_owned();
        Self { source: Some((file, source.clone())), ..Self::parse(file, text) }
    }

    pub(super) fn supplied(text: &str) -> Self {
        Self::parse(FileId(u32::MAX), text.to_owned())
    }

    fn parse(file: FileId, text: String) -> Self {
        let parsed = Parsed::new(text, |text| ptx::resolved(text, file));
        let tree = &parsed.borrow_dependent().module;
        let directive = tree.directives.iter().find(|each| each.keyword == Keyword::Target);
        let mut words = directive.into_iter().flat_map(|directive| &tree[directive.operands]);
        let target = words.find_map(|word| tree.text(word.at).parse().ok());
        Self {
            source: None,
            mnemonics: Mnemonics::of(tree),
            target,
            frames: Vec::new(),
            seeds: OnceLock::new(),
            parsed,
        }
    }

    pub(crate) fn resolved(&self) -> &Resolved<'_> {
        self.parsed.borrow_dependent()
    }

    pub(crate) fn tree(&self) -> &ptx::Module<'_> {
        &self.resolved().module
    }

    /// The frame that starts within a range of the text.
    pub(crate) fn stack_frame(&self, within: Range<u32>) -> Option<&StackFrame> {
        let index = self.frames.partition_point(|frame| frame.start < within.start);
        self.frames.get(index).filter(|frame| within.contains(&frame.start))
    }

    pub(crate) fn binding(&self, node: usize) -> Binding {
        self.resolved().bindings[node]
    }

    pub(crate) fn instruction(&self, statement: usize) -> Option<Instruction> {
        match self.tree().statements[statement] {
            Statement::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }

    pub(crate) fn mnemonic(&self, statement: usize) -> Option<&Mnemonic> {
        self.mnemonics.get(statement)
    }

    /// An instruction without its guard. Any other statement stands for the name of its function.
    pub(super) fn span(&self, statement: usize) -> Option<Span> {
        let (file, _) = self.source.as_ref()?;
        let tree = self.tree();
        let range = match self.instruction(statement) {
            Some(instruction) => {
                let last = tree.outermost(instruction.operands).last();
                instruction.mnemonic.start as usize
                    ..last.map_or(instruction.mnemonic, |(_, last, _)| last.at).end as usize
            }
            None => {
                let mut functions = tree.functions.iter();
                functions.find(|each| each.body.is_some_and(|body| body.indices().contains(&statement)))?.name.range()
            }
        };
        Some(Span::new(*file, range))
    }

    /// Whether a statement is a load that only seeds a compare-and-swap loop.
    pub(crate) fn is_seed(&self, statement: usize) -> bool {
        self.seeds.get_or_init(|| seeds::find(self)).contains(&(statement as u32))
    }

    /// A bit for each byte of a load that is needed, if LLVM has widened it and says so in the pragma before it.
    pub(crate) fn used_bytes(&self, statement: usize) -> Option<u32> {
        let tree = self.tree();
        let directives = tree.statements[..statement].iter().rev().map_while(|earlier| match *earlier {
            Statement::Directive(index) => Some(&tree.directives[index as usize]),
            _ => None,
        });
        let texts = directives.filter(|each| each.keyword == Keyword::Pragma).flat_map(|pragma| &tree[pragma.operands]);
        let mask =
            texts.into_iter().find_map(|text| tree.text(text.at).trim_matches('"').strip_prefix("used_bytes_mask "))?;
        mask.strip_prefix("0x").map_or_else(|| mask.parse(), |digits| u32::from_str_radix(digits, 16)).ok()
    }

    pub(crate) fn shape(&self, node: usize) -> Option<Shape> {
        if let OperandKind::Group { shape, .. } = self.tree().operands[node].kind { Some(shape) } else { None }
    }

    /// The node after all the parts of one.
    pub(super) fn after(&self, node: usize) -> usize {
        let inner = if let OperandKind::Group { parts, .. } = self.tree().operands[node].kind { parts } else { 0 };
        node + 1 + inner as usize
    }

    /// The operands directly inside a group.
    pub(crate) fn parts(&self, node: usize) -> impl Iterator<Item = usize> {
        let end = self.after(node);
        let first = Some(node + 1).filter(|&first| first < end);
        std::iter::successors(first, move |&part| Some(self.after(part)).filter(|&next| next < end))
    }

    /// A name, and its selector without the dot.
    pub(crate) fn name_of(&self, node: usize) -> (&str, &str) {
        let operand = self.tree().operands[node];
        let OperandKind::Name { end } = operand.kind else { return ("", "") };
        let (name, selector) = self.tree().text(operand.at).split_at((end - operand.at.start) as usize);
        (name, selector.trim_start().trim_start_matches('.'))
    }

    /// The variable that an operand names.
    pub(crate) fn variable_of(&self, node: usize) -> Option<(Key, &Variable)> {
        let Binding::Variable(index) = self.binding(node) else { return None };
        let variable = &self.tree().variables[index as usize];
        let number = variable.count.and_then(|_| self.name_of(node).0[variable.name.range().len()..].parse().ok());
        Some(((index, number.unwrap_or(0)), variable))
    }
}
