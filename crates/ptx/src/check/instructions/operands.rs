//! Whether the operands of an instruction are those that a row asks for.
//!
//! An operand is known by its index in [`Module::operands`]. A name of which nothing is known fits everywhere, as it
//! has been reported.

use std::cell::Cell;

use crate::constant::Constant;
use crate::isa::data_type::{Class, DataType};
use crate::isa::pattern::{Access, Given, Memory, Pattern, Role, Selectors, Value, Variables};
use crate::isa::row::Filling;
use crate::keywords::{Space, Type};
use crate::resolve::{Binding, Names, Storage};
use crate::tree::{Extent, Module, Operand, OperandKind, Run, Shape};

#[derive(Clone, Copy)]
pub(super) enum Mismatch {
    Count,
    /// The operand at this index is not what the pattern says.
    Operand(usize, &'static Pattern),
}

impl Mismatch {
    pub(super) fn is_nearer_than(self, other: Self) -> bool {
        match (self, other) {
            (Self::Operand(one, _), Self::Operand(other, _)) => one > other,
            (one, _) => !matches!(one, Self::Count),
        }
    }
}

/// What a name stands for, with its selector applied.
#[derive(Clone, Copy)]
enum Named<'a> {
    Unknown,
    Data { space: Space, ty: DataType, lanes: u32, selector: &'a str },
    Function,
    Label,
}

pub(super) struct Matcher<'a, 'm> {
    module: &'m Module<'a>,
    names: &'m Names,
    filling: &'m Filling<'static>,
    /// The number of the GPU, or 0 if there is none.
    gpu: u16,
    narrow_address: Cell<Option<Extent>>,
    braced_bf16: Cell<Option<Mismatch>>,
}

#[inline(always)]
fn named<'a>(module: &Module<'a>, names: &Names, index: usize) -> Named<'a> {
    let Operand { at, kind: OperandKind::Name { end } } = module.operands[index] else { return Named::Unknown };
    let binding = names.bindings[index];
    let Some(Storage { space, ty: Some(ty), lanes }) = binding.storage(module) else {
        return match binding {
            Binding::Function(_) => Named::Function,
            Binding::Label(_) => Named::Label,
            _ => Named::Unknown,
        };
    };
    let ty = DataType::declared(ty);
    if end == at.end {
        return Named::Data { space, ty, lanes, selector: "" };
    }
    selected(space, ty, lanes, module.text(Extent { start: end, ..at }))
}

#[cold]
fn selected(space: Space, ty: DataType, lanes: u32, selector: &str) -> Named<'_> {
    let selector = selector.trim_start();
    let lane = [".x", ".y", ".z", ".w", ".r", ".g", ".b", ".a"].iter().position(|&lane| lane == selector);
    match lane.filter(|_| lanes > 1) {
        Some(_) => Named::Data { space, ty, lanes: 1, selector: "" },
        None => Named::Data { space, ty, lanes, selector },
    }
}

#[inline]
pub(super) fn is_predicate(module: &Module<'_>, names: &Names, index: usize) -> bool {
    match named(module, names, index) {
        Named::Data { space: Space::Reg | Space::Sreg, ty, lanes: 1, selector: "" } => ty.class == Class::Predicate,
        Named::Unknown => module.operands[index].kind != OperandKind::Blank,
        _ => false,
    }
}

fn takes_selector(value: &Value, selector: &str) -> bool {
    let (kind, digits) = selector.split_at_checked(2).unwrap_or((selector, ""));
    let below = |limit: u8| !digits.is_empty() && digits.bytes().all(|digit| (b'0'..b'0' + limit).contains(&digit));
    let is_mask = |lanes| below(lanes) && digits.as_bytes().is_sorted_by(|first, second| first > second);
    match (value.takes.selectors, kind, value.access == Access::Write) {
        (Selectors::One, ".b", _) => digits.len() == 1 && below(4),
        (Selectors::One, ".h", _) => digits.len() == 1 && below(2),
        (Selectors::Halves, ".h", true) => is_mask(2),
        (Selectors::Halves, ".h", false) => digits.len() == 2 && below(4),
        (Selectors::Bytes, ".b", true) => is_mask(4),
        (Selectors::Bytes, ".b", false) => digits.len() == 4 && below(8),
        _ => false,
    }
}

/// Whether a variable in `actual` has an address in `wanted`, which is `None` for the generic space.
fn is_in_space(actual: Space, wanted: Option<Space>) -> bool {
    wanted.map_or(matches!(actual, Space::Global | Space::Shared | Space::Local), |wanted| wanted == actual)
}

impl<'a, 'm> Matcher<'a, 'm> {
    pub(super) fn new(module: &'m Module<'a>, names: &'m Names, filling: &'m Filling<'static>, gpu: u16) -> Self {
        Self { module, names, filling, gpu, narrow_address: Cell::new(None), braced_bf16: Cell::new(None) }
    }

    /// A 32-bit register that served as a global or generic address.
    pub(super) fn narrow_address(&self) -> Option<Extent> {
        self.narrow_address.get()
    }

    /// The first `.bf16` operand that fitted only without its braces.
    pub(super) fn braced_bf16(&self) -> Option<Mismatch> {
        self.braced_bf16.get()
    }

    #[inline]
    pub(super) fn all(&self, operands: Run<Operand>) -> Result<(), Mismatch> {
        let range = operands.indices();
        let result = self.sequence(self.filling.row.operands, range.start, range.end);
        // A wrong count says more than the first operand that it displaces.
        match result {
            Err(_) if !counts(self.filling).contains(&self.module.outermost(operands).count()) => Err(Mismatch::Count),
            _ => result,
        }
    }

    /// The index after an operand and its parts.
    #[inline]
    fn after(&self, index: usize) -> usize {
        match self.module.operands[index].kind {
            OperandKind::Group { parts, .. } => index + 1 + parts as usize,
            _ => index + 1,
        }
    }

    fn parts(&self, index: usize) -> impl Iterator<Item = usize> {
        let end = self.after(index);
        let inside = move |part: usize| Some(part).filter(|&part| part < end);
        std::iter::successors(inside(index + 1), move |&part| inside(self.after(part)))
    }

    #[inline]
    fn shape(&self, index: usize) -> Option<Shape> {
        match self.module.operands[index].kind {
            OperandKind::Group { shape, .. } => Some(shape),
            _ => None,
        }
    }

    #[inline(always)]
    fn named(&self, index: usize) -> Named<'a> {
        named(self.module, self.names, index)
    }

    fn sequence(&self, patterns: &'static [Pattern], mut index: usize, end: usize) -> Result<(), Mismatch> {
        for (place, pattern) in patterns.iter().enumerate().filter(|(_, pattern)| pattern.applies(self.filling)) {
            let taken = match index < end {
                true if self.fits(pattern, index) => Ok(self.after(index)),
                true => Err(Mismatch::Operand(index, pattern)),
                false => Err(Mismatch::Count),
            };
            if pattern.is_optional {
                let rest = &patterns[place + 1..];
                return taken.and_then(|next| self.sequence(rest, next, end)).or_else(|with| {
                    self.sequence(rest, index, end)
                        .map_err(|without| if without.is_nearer_than(with) { without } else { with })
                });
            }
            index = taken?;
        }
        if index == end { Ok(()) } else { Err(Mismatch::Count) }
    }

    #[inline]
    fn fits(&self, pattern: &'static Pattern, index: usize) -> bool {
        let kind = self.module.operands[index].kind;
        match &pattern.role {
            Role::Value(value) => self.value(value, index) || self.fits_without_braces(pattern, value, index),
            Role::Pair(first, second, _) if self.shape(index) == Some(Shape::Pair) => {
                let last = self.after(index + 1);
                let is_blank = |part: usize| self.module.operands[part].kind == OperandKind::Blank;
                self.value(first, index + 1) && self.value(second, last) && !(is_blank(index + 1) && is_blank(last))
            }
            Role::Pair(first, _, is_optional) => *is_optional && self.value(first, index),
            Role::Immediate(numbers) => {
                matches!(kind, OperandKind::Constant(value) if value.integer().is_some_and(|bits| numbers.has(bits as i64)))
            }
            Role::Memory(memory) => self.memory(memory, index),
            Role::TensorMemory(wanted) => self.inside_brackets(index).is_some_and(|base| {
                matches!(self.module.operands[base].kind, OperandKind::Name { .. })
                    && self.integer_register(base).is_some_and(|bits| bits.is_none_or(|bits| bits == 32))
                    && wanted.zip(self.declared_type(base)).is_none_or(|(wanted, found)| wanted == found)
            }),
            Role::Handle(types) => matches!(kind, OperandKind::Name { .. }) && self.handle(types, index),
            Role::Label => {
                matches!(kind, OperandKind::Name { .. }) && matches!(self.named(index), Named::Label | Named::Unknown)
            }
            Role::List(patterns) => {
                // Only an address that stands alone in its brackets can have an offset.
                self.shape(index) == Some(Shape::Address)
                    && self.parts(index).all(|part| matches!(self.shape(part), None | Some(Shape::Braces)))
                    && self.sequence(patterns, index + 1, self.after(index)).is_ok()
            }
            Role::Sink => kind == OperandKind::Blank,
            Role::Any => true,
        }
    }

    #[cold]
    fn fits_without_braces(&self, pattern: &'static Pattern, value: &Value, index: usize) -> bool {
        let fits = self.module.operands[index].kind == OperandKind::Group { shape: Shape::Braces, parts: 1 }
            && value.is_bf16(self.filling)
            && !self.filling.row.operands.iter().any(|other| matches!(other.role, Role::Memory(_)))
            && !value.is_vector()
            && self.value(value, index + 1);
        if fits && self.braced_bf16.get().is_none() {
            self.braced_bf16.set(Some(Mismatch::Operand(index, pattern)));
        }
        fits
    }

    #[inline(always)]
    fn value(&self, value: &Value, index: usize) -> bool {
        let ty = value.data_type(self.filling);
        if value.is_vector() {
            return self.lanes(value, ty, index);
        }
        if value.is_generic && ty.bits == 32 {
            self.narrow_address.set(Some(self.module.operands[index].at));
        }
        self.scalar(value, ty, index) || (value.takes.short && self.integer_register(index) == Some(Some(32)))
    }

    fn lanes(&self, value: &Value, ty: DataType, index: usize) -> bool {
        let has_length = |length| value.lengths(self.filling).any(|wanted| wanted == length);
        if self.shape(index) == Some(Shape::Braces) {
            let length = self.parts(index).count() as u32;
            return has_length(length) && (length > 1 || value.braces != Some(false)) && self.vector(value, ty, index);
        }
        match self.named(index) {
            Named::Data { space, ty: register, lanes: lanes @ 2.., selector: "" } => {
                self.is_register(value, space) && has_length(lanes) && ty.takes(register, value.takes.wider)
            }
            Named::Unknown if matches!(self.module.operands[index].kind, OperandKind::Name { .. }) => true,
            _ => {
                has_length(1)
                    && value.braces != Some(true)
                    && self.module.operands[index].kind != OperandKind::Blank
                    && self.scalar(value, ty, index)
            }
        }
    }

    #[inline]
    fn is_register(&self, value: &Value, space: Space) -> bool {
        space == Space::Reg || (space == Space::Sreg && value.takes.special)
    }

    #[inline(always)]
    fn scalar(&self, value: &Value, ty: DataType, index: usize) -> bool {
        match self.named(index) {
            // Most operands are this.
            Named::Data { space: Space::Reg, ty: register, lanes: 1, selector: "" } => {
                ty.takes(register, value.takes.wider)
            }
            _ => self.any_scalar(value, ty, index),
        }
    }

    fn any_scalar(&self, value: &Value, ty: DataType, index: usize) -> bool {
        let is_read = value.access != Access::Write;
        match self.module.operands[index].kind {
            OperandKind::Name { .. } => match self.named(index) {
                Named::Data { space: space @ (Space::Reg | Space::Sreg), ty: register, lanes, selector } => {
                    let is_taken =
                        ty.takes(register, value.takes.wider) || (space == Space::Sreg && self.was_narrower(ty, index));
                    is_taken
                        && lanes == 1
                        && self.is_register(value, space)
                        && (selector.is_empty() || takes_selector(value, selector))
                }
                Named::Data { space, ty: declared, selector, .. } => {
                    if space == Space::Global && ty.bits == 32 {
                        self.narrow_address.set(Some(self.module.operands[index].at));
                    }
                    selector.is_empty()
                        && self.takes_symbol(value, ty, space)
                        && (declared.class != Class::Opaque || ty.bits == 64)
                }
                Named::Function => value.access == Access::Read,
                Named::Label => false,
                Named::Unknown => true,
            },
            OperandKind::Constant(constant) => {
                value.access == Access::Read
                    && ty.takes_constant(constant)
                    && constant.integer().is_none_or(|bits| value.numbers.has(bits as i64))
            }
            OperandKind::Blank => value.takes.sink,
            OperandKind::Group { shape: Shape::Not, .. } => {
                is_read && ty.class == Class::Predicate && self.scalar(value, ty, index + 1)
            }
            OperandKind::Group { shape: Shape::Negative, .. } => value.takes.minus && self.scalar(value, ty, index + 1),
            OperandKind::Group { shape: Shape::Sum, .. } => is_read && self.sum(value, ty, index),
            OperandKind::Group { shape: Shape::Element, .. } => self
                .element_space(index)
                .is_some_and(|space| space.is_none_or(|space| self.takes_symbol(value, ty, space))),
            OperandKind::Text | OperandKind::Group { .. } => false,
        }
    }

    /// Old code reads `%tid.x` and its like as 16 bits, and `%gridid` as 16 or 32.
    #[cold]
    fn was_narrower(&self, ty: DataType, index: usize) -> bool {
        let name = self.module.text(self.module.operands[index].at).split('.').next().unwrap_or("");
        matches!(ty.class, Class::Bits | Class::Integer)
            && matches!((name, ty.bits), ("%tid" | "%ntid" | "%ctaid" | "%nctaid", 16) | ("%gridid", 16 | 32))
    }

    fn takes_symbol(&self, value: &Value, ty: DataType, space: Space) -> bool {
        let is_in = |wanted: Option<_>| {
            wanted.is_none_or(|wanted: Given<Space>| is_in_space(space, wanted.space(self.filling)))
        };
        matches!(ty.class, Class::Bits | Class::Integer) && value.takes.symbol.is_some_and(is_in)
    }

    /// ptxas takes `a+4` wherever it takes a constant, and minds only the class of `a`.
    fn sum(&self, value: &Value, ty: DataType, index: usize) -> bool {
        let is_integer = matches!(ty.class, Class::Bits | Class::Integer);
        self.has_integer_offset(index)
            && match self.named(index + 1) {
                Named::Data { space: Space::Reg | Space::Sreg, ty: register, lanes, selector } => {
                    lanes == 1 && selector.is_empty() && ty.takes(DataType { bits: ty.bits, ..register }, false)
                }
                Named::Data { space, .. } => {
                    is_integer && (value.takes.symbol.is_none() || self.takes_symbol(value, ty, space))
                }
                Named::Function | Named::Unknown => is_integer,
                Named::Label => false,
            }
    }

    fn has_integer_offset(&self, sum: usize) -> bool {
        matches!(self.module.operands[sum + 2].kind, OperandKind::Constant(offset) if offset.integer().is_some())
    }

    /// The space of `array[index]`, if that is what the operand is. It is `None` inside if the name is unknown.
    fn element_space(&self, index: usize) -> Option<Option<Space>> {
        match self.names.bindings[index + 1] {
            Binding::Variable(variable) => {
                let variable = &self.module.variables[variable as usize];
                (!variable.dimensions.is_empty()).then_some(Some(variable.space))
            }
            Binding::Unknown => Some(None),
            _ => None,
        }
    }

    /// Neighbours in braces must go with each other. Unless all have one type, the vector has the `.b` type of their
    /// width. In braces, ptxas also takes integer registers for floats, and special registers.
    fn vector(&self, value: &Value, ty: DataType, index: usize) -> bool {
        let mut common = None::<DataType>;
        let mut previous = None::<DataType>;
        let mut constant = None::<Constant>;
        let mut has_unknown = false;
        let takes_sink = (value.access == Access::Write || value.takes.sink)
            && !value.whole_on.as_ref().is_some_and(|gpus| gpus.contains(&self.gpu));
        for part in self.parts(index) {
            let element = match (self.module.operands[part].kind, self.named(part)) {
                (OperandKind::Blank, _) if takes_sink => continue,
                (OperandKind::Constant(found), _) if value.access != Access::Write => {
                    let numbers = value.first_numbers.as_ref().filter(|_| part == index + 1).unwrap_or(&value.numbers);
                    if found.integer().is_some_and(|bits| !numbers.has(bits as i64)) {
                        return false;
                    }
                    constant = Some(found);
                    let class = if found.integer().is_some() { Class::Integer } else { Class::Float };
                    DataType { class, bits: 0 }
                }
                (OperandKind::Name { .. }, Named::Data { ty, lanes: 1, selector: "", .. }) => {
                    common = Some(match common {
                        Some(common) if common.bits != ty.bits => return false,
                        Some(common) if common.class != ty.class => DataType { class: Class::Bits, ..ty },
                        _ => ty,
                    });
                    ty
                }
                (OperandKind::Name { .. }, Named::Unknown) => {
                    has_unknown = true;
                    continue;
                }
                _ => return false,
            };
            let clashes =
                |other: DataType| ![other.class, Class::Bits].contains(&element.class) && other.class != Class::Bits;
            if previous.replace(element).is_some_and(clashes) {
                return false;
            }
        }
        match (common, constant) {
            (Some(common), _) if value.is_strict => {
                (ty.class, common.class) != (Class::Integer, Class::Packed) && ty.takes(common, false)
            }
            (Some(common), _) => {
                let as_bits = DataType { class: Class::Bits, ..common };
                let is_lenient = ty.class == Class::Float && common.class == Class::Integer && common.bits == ty.bits;
                ty.takes(if is_lenient { as_bits } else { common }, value.takes.wider)
            }
            (None, Some(constant)) if constant.integer().is_some() => {
                value.access == Access::Read && (value.takes.integers || ty.takes_constant(constant))
            }
            (None, Some(Constant::Double(_))) if ty.bits == 32 && value.takes.only_single => false,
            (None, Some(constant)) => ty.takes_constant(constant),
            (None, None) => has_unknown,
        }
    }

    /// The base of `[base]` or `[base+offset]`.
    #[inline]
    fn inside_brackets(&self, index: usize) -> Option<usize> {
        let inner = index + 1;
        if self.shape(index) != Some(Shape::Address) || self.after(inner) != self.after(index) {
            return None;
        }
        self.base(inner)
    }

    /// The base of `base` or `base+offset`.
    #[inline]
    fn base(&self, index: usize) -> Option<usize> {
        match self.shape(index) {
            None => Some(index),
            Some(Shape::Sum) => self.has_integer_offset(index).then_some(index + 1),
            Some(_) => None,
        }
    }

    /// The width of an integer register, which is `None` inside if the name is unknown.
    #[inline]
    fn integer_register(&self, index: usize) -> Option<Option<u16>> {
        match self.named(index) {
            Named::Data { space: Space::Reg | Space::Sreg, ty, lanes: 1, selector: "" } => {
                (matches!(ty.class, Class::Bits | Class::Integer) && ty.bits <= 64).then_some(Some(ty.bits))
            }
            Named::Unknown => Some(None),
            _ => None,
        }
    }

    fn memory(&self, memory: &Memory, mut index: usize) -> bool {
        let space = memory.space(self.filling);
        let takes_variable = |found| match memory.variables {
            Variables::All => is_in_space(found, space),
            Variables::Of(only) => found == only && is_in_space(found, space),
            Variables::Any => true,
            Variables::None => false,
        };
        let is_wide = matches!(space, None | Some(Space::Global));
        match self.shape(index) {
            Some(Shape::Unified) if is_wide => index += 1,
            Some(Shape::Element) => {
                return self.element_space(index).is_some_and(|found| found.is_none_or(takes_variable));
            }
            _ => {}
        }
        let bare = || self.base(index).filter(|_| memory.may_be_bare);
        let Some(base) = self.inside_brackets(index).or_else(bare) else { return false };
        match (self.module.operands[base].kind, self.named(base)) {
            (OperandKind::Constant(address), _) => space == Some(Space::Local) && address.integer().is_some(),
            (OperandKind::Name { .. }, Named::Data { space: Space::Reg | Space::Sreg, .. } | Named::Unknown) => {
                let bits = self.integer_register(base);
                if is_wide && memory.is_wide && bits == Some(Some(32)) {
                    self.narrow_address.set(Some(self.module.operands[base].at));
                }
                bits.is_some()
            }
            (_, Named::Data { space: found, ty, selector: "", .. }) => {
                ty.class != Class::Opaque && takes_variable(found)
            }
            _ => false,
        }
    }

    fn declared_type(&self, index: usize) -> Option<Type> {
        self.names.bindings[index].storage(self.module)?.ty
    }

    fn handle(&self, types: &[Type], index: usize) -> bool {
        match self.declared_type(index) {
            Some(ty) if ty.is_opaque() => types.contains(&ty),
            _ => self.integer_register(index).is_some_and(|bits| bits.is_none_or(|bits| bits == 64)),
        }
    }
}

/// How many operands a form takes.
pub(super) fn counts(filling: &Filling<'_>) -> std::ops::RangeInclusive<usize> {
    let present = || filling.row.operands.iter().filter(|pattern| pattern.applies(filling));
    present().filter(|pattern| !pattern.is_optional).count()..=present().count()
}
