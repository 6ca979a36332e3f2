//! The syntax tree of a PTX module.
//!
//! The tree is flat. Nodes lie in one list for each kind and refer to each other by index, blocks are pairs of
//! statements, and an operand is followed by its parts: nothing recurses to walk or drop it. It keeps what was
//! written, `.align 0` and `.i128` included. A construct with a syntax error is left out.

use std::marker::PhantomData;
use std::ops::{Index, Range};

use rustc_hash::FxHashSet;

use super::constant::Constant;
pub use super::extent::Extent;
use super::keywords::{Keyword, Linkage, Space, Type};
use super::lexer::tokens;

/// Neighbours in the module's list of `T`. Index the [`Module`] with it.
#[derive(Debug)]
pub struct Run<T> {
    start: u32,
    end: u32,
    list: PhantomData<T>,
}

impl<T> Clone for Run<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Run<T> {}

impl<T> Default for Run<T> {
    fn default() -> Self {
        Self::since(0, &[])
    }
}

impl<T> Run<T> {
    /// What `list` has gained since its length was `start`.
    pub(super) fn since(start: usize, list: &[T]) -> Self {
        Self { start: start as u32, end: list.len() as u32, list: PhantomData }
    }

    /// For when the list has been put behind that many other nodes.
    pub(super) fn shift(&mut self, nodes: u32) {
        self.start += nodes;
        self.end += nodes;
    }

    pub fn indices(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

#[derive(Debug, Default)]
pub struct Module<'a> {
    pub text: &'a str,
    /// The top level, in text order.
    pub items: Vec<Item<'a>>,
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    pub statements: Vec<Statement>,
    pub directives: Vec<Directive>,
    pub operands: Vec<Operand>,
    /// Where reading ended: at the end of the text, or at a NUL.
    pub(super) end: u32,
    /// Whether a syntax error made the parser leave something out.
    pub is_partial: bool,
    /// The words in what was left out, without their final digits. Any of them may have been a declaration.
    pub(super) skipped_stems: FxHashSet<&'a str>,
}

macro_rules! lists {
    ($($list:ident: $node:ty),*) => {$(
        impl Index<Run<$node>> for Module<'_> {
            type Output = [$node];

            fn index(&self, run: Run<$node>) -> &[$node] {
                &self.$list[run.indices()]
            }
        }
    )*};
}

lists!(variables: Variable, statements: Statement, directives: Directive, operands: Operand);

impl<'a> Module<'a> {
    pub fn text(&self, at: Extent) -> &'a str {
        &self.text[at.range()]
    }

    /// The outermost operands of a run, each with its index and its parts.
    pub fn outermost(&self, run: Run<Operand>) -> impl Iterator<Item = (usize, &Operand, Run<Operand>)> {
        let mut next = run.start;
        std::iter::from_fn(move || {
            let index = next;
            let operand = self.operands.get(index as usize).filter(|_| index < run.end)?;
            next += 1 + if let OperandKind::Group { parts, .. } = operand.kind { parts } else { 0 };
            Some((index as usize, operand, Run { start: index + 1, end: next, list: PhantomData }))
        })
    }

    pub fn top_level_variables(&self) -> impl Iterator<Item = &Variable> {
        self.items.iter().flat_map(|item| match item.kind {
            ItemKind::Variables(variables) => &self[variables],
            _ => &[],
        })
    }

    /// The name of the function or variable that contains an offset, and the line of the last `.loc` before it there.
    pub fn surroundings(&self, offset: u32) -> Option<(&'a str, Option<u64>)> {
        let item = self.items[..self.items.partition_point(|item| item.at.start <= offset)].last()?;
        let earlier = self.directives[..self.directives.partition_point(|each| each.at.start <= offset)].iter().rev();
        let location =
            earlier.take_while(|each| each.at.start >= item.at.start).find(|each| each.keyword == Keyword::Loc);
        let name = item.name.filter(|_| offset <= item.at.end)?;
        Some((name, location.and_then(|location| self.integers(location.operands).nth(1))))
    }

    /// Such as `.v2 .b32[4]`.
    pub fn type_text(&self, variable: &Variable) -> String {
        let size = |size: &Operand| format!("[{}]", self.text(size.at).trim_matches(['[', ']']));
        let sizes: String = self[variable.dimensions].iter().map(size).collect();
        let lanes = variable.vector.map_or_else(String::new, |(lanes, _)| format!(".v{lanes} "));
        format!("{lanes}{}{sizes}", variable.ty.map_or("", |ty| ty.text()))
    }

    /// In bits. Without the directive, ptxas takes 64.
    pub fn address_size(&self) -> u64 {
        let directive = self.directives.iter().find(|each| each.keyword == Keyword::AddressSize);
        directive.and_then(|directive| self.integers(directive.operands).next()).unwrap_or(64)
    }

    /// The first of the directives with this keyword.
    pub fn directive(&self, among: Run<Directive>, keyword: Keyword) -> Option<&Directive> {
        self[among].iter().find(|directive| directive.keyword == keyword)
    }

    /// The operands that are integers.
    pub fn integers(&self, operands: Run<Operand>) -> impl Iterator<Item = u64> {
        self[operands].iter().filter_map(|operand| match operand.kind {
            OperandKind::Constant(value) => value.integer(),
            _ => None,
        })
    }

    /// The opcode of a mnemonic, and then each modifier with its dot.
    pub fn words(&self, mnemonic: Extent) -> impl Iterator<Item = (&'a str, Extent)> {
        let text = self.text;
        tokens(text, mnemonic).map(move |token| (&text[token.at.range()], token.at))
    }
}

/// One construct of the top level.
#[derive(Debug)]
pub struct Item<'a> {
    /// All of it, from the linkage to the final `;` or `}`.
    pub at: Extent,
    /// The name of a function, a section or the first variable.
    pub name: Option<&'a str>,
    pub kind: ItemKind,
}

#[derive(Clone, Copy, Debug)]
pub enum ItemKind {
    /// An index into [`Module::directives`].
    Directive(u32),
    Variables(Run<Variable>),
    /// An index into [`Module::functions`].
    Function(u32),
    /// Debug data: labels, and directives from `.b8` to `.b64`.
    Section(Run<Statement>),
    /// A line of `@@DWARF`.
    Dwarf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Entry,
    Func,
    /// A `.callprototype`, whose name is `_`.
    Prototype,
}

#[derive(Debug)]
pub struct Function {
    pub kind: FunctionKind,
    pub linkage: Option<(Linkage, Extent)>,
    pub name: Extent,
    /// What `.attribute` lists.
    pub attributes: Run<Directive>,
    pub results: Run<Variable>,
    pub parameters: Run<Variable>,
    /// What follows the parameters, such as `.maxntid`.
    pub directives: Run<Directive>,
    /// Starts with [`Statement::Open`] and ends with its [`Statement::Close`]. A declaration has none.
    pub body: Option<Run<Statement>>,
}

/// One declared name. The names of one declaration share all that precedes the first.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub linkage: Option<(Linkage, Extent)>,
    pub space: Space,
    /// `.align`, and what `.attribute` lists.
    pub attributes: Run<Directive>,
    /// The N of `.vN`.
    pub vector: Option<(u32, Extent)>,
    /// `None` for a type that PTX lacks.
    pub ty: Option<Type>,
    pub type_at: Extent,
    /// `.ptr`, with the space as its operand, and the `.align` of what it points to.
    pub pointer: Run<Directive>,
    pub name: Extent,
    /// The N of `name<N>`.
    pub count: Option<u32>,
    /// A constant for each `[N]`, and [`OperandKind::Blank`] for `[]`.
    pub dimensions: Run<Operand>,
    /// One operand and its parts, or nothing.
    pub initialiser: Run<Operand>,
}

/// A keyword and its operands. Words that name no symbol, such as `sm_80`, are [`OperandKind::Text`].
#[derive(Clone, Copy, Debug)]
pub struct Directive {
    pub keyword: Keyword,
    pub at: Extent,
    pub operands: Run<Operand>,
}

#[derive(Clone, Copy, Debug)]
pub enum Statement {
    Instruction(Instruction),
    Variables(Run<Variable>),
    /// The name, without the colon. It also names a prototype or a list of targets that follows.
    Label(Extent),
    /// An index into [`Module::directives`].
    Directive(u32),
    /// A prototype or a declaration, as an index into [`Module::functions`].
    Function(u32),
    /// `{`, with the index of the statement that closes it.
    Open {
        close: u32,
    },
    Close,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// The operand after `@`, or nothing.
    pub guard: Run<Operand>,
    /// The opcode with all its modifiers. [`Module::words`] splits it, and skips any space between them.
    pub mnemonic: Extent,
    pub operands: Run<Operand>,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub at: Extent,
    pub kind: OperandKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OperandKind {
    /// A name that ends at `end`. The rest of the operand is a selector, such as `.x` or `.b0`.
    Name { end: u32 },
    /// A literal, or the value of an expression.
    Constant(Constant),
    /// `_`, or the missing size in `[]`.
    Blank,
    /// A string, a version, a name in debug data or another word that is not looked up.
    Text,
    /// The next `parts` operands of the list lie inside this one.
    Group { shape: Shape, parts: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `{a, b}`: a vector or an initialiser.
    Braces,
    /// `(a, b)` in a call.
    Parentheses,
    /// `[a]`, or `[texture, sampler, {x, y}]`.
    Address,
    /// `[a].unified`, around the address.
    Unified,
    /// `a+4`.
    Sum,
    /// `a-b` in debug data.
    Difference,
    /// `a[i]`.
    Element,
    /// `a|b`.
    Pair,
    /// `!p`.
    Not,
    /// `-a`.
    Negative,
    /// `generic(a)`.
    Generic,
    /// `0xFF00(a)`: the mask, then the value.
    Mask,
    /// `field = value` in the initialiser of a texture, a sampler or a surface.
    Field,
    /// `label<N>` in `.branchtargets`.
    Labels,
}

/// A name without its final digits: the part that `name<N>` declares.
pub fn stem(name: &str) -> &str {
    &name[..name.bytes().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)]
}

pub fn is_extern(linkage: Option<(Linkage, Extent)>) -> bool {
    matches!(linkage, Some((Linkage::Extern, _)))
}
