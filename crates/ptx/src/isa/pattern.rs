//! What a row of the table says of one operand.

use std::ops::RangeInclusive;

use super::choice::{Named, SlotName};
use super::data_type::{Class, DataType};
use super::source;
use crate::keywords::{Space, Type};

#[derive(Debug)]
pub(crate) struct Pattern {
    pub(crate) role: Role,
    pub(crate) is_optional: bool,
    /// It is there exactly if this slot is filled, or with `false` empty.
    condition: Option<(SlotName, bool)>,
}

#[derive(Debug)]
pub(crate) enum Role {
    Value(Value),
    /// `d|p`, and whether the second may be left out.
    Pair(Value, Value, bool),
    Immediate(Numbers),
    Memory(Memory),
    /// With the type that the register must have, if not any integer will do.
    TensorMemory(Option<Type>),
    /// A texture, a sampler or a surface.
    Handle(Vec<Type>),
    Label,
    /// `_`.
    Sink,
    /// `[a, b]`.
    List(Vec<Pattern>),
    Any,
}

/// An address.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    /// A slot that is empty, and `None`, mean a generic one.
    space: Option<Given<Space>>,
    /// Whether a global or generic one must have the module's address size.
    pub(crate) is_wide: bool,
    pub(crate) may_be_bare: bool,
    pub(crate) variables: Variables,
}

/// Which of the variables that have an address in a space can be the base of one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Variables {
    #[default]
    All,
    Of(Space),
    /// Even those of another space.
    Any,
    None,
}

/// A fact that the row states, or that a modifier supplies.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Given<T> {
    Fixed(T),
    Slot(SlotName),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Write,
    /// A register or a constant.
    Read,
    ReadRegister,
}

/// Which selectors of the video instructions an operand takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Selectors {
    #[default]
    None,
    /// One byte or half.
    One,
    Halves,
    Bytes,
}

#[derive(Debug)]
pub(crate) struct Value {
    pub(crate) access: Access,
    ty: Given<DataType>,
    /// The width in quarters of the type's.
    quarters: u16,
    form: Form,
    /// Whether a vector of one must have braces, or must not.
    pub(crate) braces: Option<bool>,
    pub(crate) takes: Takes,
    pub(crate) numbers: Numbers,
    /// Those of the first element of a vector, if they differ.
    pub(crate) first_numbers: Option<Numbers>,
    /// Whether a vector takes no integer registers for floats, and no `.f16x2` ones for integers.
    pub(crate) is_strict: bool,
    /// The numbers of the GPUs on which a vector may have no `_`.
    pub(crate) whole_on: Option<RangeInclusive<u16>>,
    /// Whether it is a generic address, and so must have the module's address size.
    pub(crate) is_generic: bool,
    /// The lengths that a vector may have, each a product. None for a scalar.
    lengths: Vec<Vec<Factor>>,
}

/// How the type of the register follows from the type of the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Plain,
    /// Values of `.f16` come in pairs.
    Packed,
    /// Narrow values fill 32 bits.
    Word,
    /// A format that no register has goes into any register of its width.
    Loose,
    /// Only a `.b` register will do.
    Exact,
}

/// What an operand takes besides the usual.
#[derive(Debug, Default)]
pub(crate) struct Takes {
    pub(crate) wider: bool,
    /// A register of 32 bits.
    pub(crate) short: bool,
    /// A vector of integer constants, for one of floats.
    pub(crate) integers: bool,
    /// Whether a vector of constants for `.f32` must end in a `0f` literal. The last gives the vector its type.
    pub(crate) only_single: bool,
    pub(crate) sink: bool,
    pub(crate) minus: bool,
    pub(crate) special: bool,
    /// The address of a variable: of any, or of one in this space.
    pub(crate) symbol: Option<Option<Given<Space>>>,
    pub(crate) selectors: Selectors,
}

#[derive(Debug)]
struct Factor {
    number: Given<u32>,
    /// `*`, `/` or `-`, applied from left to right.
    operator: char,
}

/// The integer constants that an operand may be.
#[derive(Debug, Default)]
pub(crate) struct Numbers {
    /// None for any.
    pub(crate) ranges: Vec<RangeInclusive<i64>>,
    pub(crate) multiple: Option<i64>,
}

impl<T> Given<T> {
    fn parse(text: &str, read: impl Fn(&str) -> Option<T>) -> Option<Self> {
        SlotName::parse(text).map(Self::Slot).or_else(|| read(text).map(Self::Fixed))
    }
}

impl Memory {
    fn parse(text: &str) -> Option<Self> {
        let space = Given::parse(text.split(' ').next()?, Space::of);
        let mut memory = Self { space, ..Self::default() };
        for word in text.split(' ').skip(usize::from(space.is_some())) {
            match word {
                "wide" => memory.is_wide = true,
                "bare" => memory.may_be_bare = true,
                "any" => memory.variables = Variables::Any,
                "reg" => memory.variables = Variables::None,
                _ => memory.variables = Variables::Of(Space::of(word.strip_prefix("symbol:")?)?),
            }
        }
        Some(memory)
    }

    /// `None` for the generic space.
    #[inline]
    pub(crate) fn space(&self, named: &Named) -> Option<Space> {
        self.space?.space(named)
    }
}

impl Given<Space> {
    /// `None` for the generic space.
    #[inline]
    pub(crate) fn space(self, named: &Named) -> Option<Space> {
        match self {
            Self::Fixed(space) => Some(space),
            Self::Slot(name) => named.get(name)?.space,
        }
    }
}

impl Pattern {
    pub(super) fn parse_list(text: &str) -> Option<Vec<Self>> {
        source::split_outside(text, |_, each| each == ',')
            .map(str::trim)
            .filter(|each| !each.is_empty())
            .map(Self::parse)
            .collect()
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = source::words(text);
        let text = words.next()?;
        let condition = match words.next() {
            Some(word @ ("if" | "unless")) => Some((SlotName::parse(words.next()?)?, word == "if")),
            Some(_) => return None,
            None => None,
        };
        let (text, is_optional) = text.strip_suffix('?').map_or((text, false), |text| (text, true));
        let inside = |name: &str| text.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')');
        let role = if let [first, second] = source::split_outside(text, |_, each| each == '|').collect::<Vec<_>>()[..] {
            let role = Role::Pair(Value::parse(first)?, Value::parse(second)?, is_optional);
            return Some(Self { role, is_optional: false, condition });
        } else if let Some(list) = text.strip_prefix('[') {
            Role::List(Self::parse_list(list.strip_suffix(']')?)?)
        } else if let Some(words) = inside("mem") {
            Role::Memory(Memory::parse(words)?)
        } else if let Some(ty) = inside("tmem") {
            Role::TensorMemory(Some(Type::of(ty)?))
        } else if let Some(types) = inside("handle") {
            Role::Handle(types.split('|').map(Type::of).collect::<Option<_>>()?)
        } else if let Some(words) = inside("imm") {
            let mut numbers = Numbers::default();
            words.split(' ').try_for_each(|word| numbers.add(word))?;
            Role::Immediate(numbers)
        } else {
            match text {
                "imm" => Role::Immediate(Numbers::default()),
                "mem" => Role::Memory(Memory::default()),
                "tmem" => Role::TensorMemory(None),
                "label" => Role::Label,
                "any" => Role::Any,
                "_" => Role::Sink,
                _ => Role::Value(Value::parse(text)?),
            }
        };
        Some(Self { role, is_optional, condition })
    }

    /// Whether these modifiers have the operand.
    #[inline]
    pub(crate) fn applies(&self, named: &Named) -> bool {
        self.condition.is_none_or(|(name, is_filled)| named.get(name).is_some() == is_filled)
    }
}

impl Value {
    fn parse(text: &str) -> Option<Self> {
        let (access, rest) = text.split_once('(')?;
        let (inside, length) = rest.split_once(')')?;
        let access = match access {
            "out" => Access::Write,
            "in" => Access::Read,
            "reg" => Access::ReadRegister,
            _ => return None,
        };
        let mut words = inside.split(' ');
        let ty = Given::parse(words.next()?, DataType::of)?;
        let (braces, takes, numbers, first_numbers, is_strict, whole_on, is_generic, lengths) = Default::default();
        let quarters = 4;
        let form = Form::Plain;
        let mut value = Self {
            access,
            ty,
            quarters,
            form,
            braces,
            takes,
            numbers,
            first_numbers,
            is_strict,
            whole_on,
            is_generic,
            lengths,
        };
        for word in words {
            match word {
                "double" => value.quarters = 8,
                "half" => value.quarters = 2,
                "quarter" => value.quarters = 1,
                "packed" => value.form = Form::Packed,
                "word" => value.form = Form::Word,
                "loose" => value.form = Form::Loose,
                "braced" => value.braces = Some(true),
                "bare" => value.braces = Some(false),
                "exact" => value.form = Form::Exact,
                "wider" => value.takes.wider = true,
                "short" => value.takes.short = true,
                "integers" => value.takes.integers = true,
                "single" => value.takes.only_single = true,
                "strict" => value.is_strict = true,
                "whole" => value.whole_on = Some(0..=u16::MAX),
                "generic" => value.is_generic = true,
                "sink" => value.takes.sink = true,
                "minus" => value.takes.minus = true,
                "special" => value.takes.special = true,
                "select" => value.takes.selectors = Selectors::One,
                "halves" => value.takes.selectors = Selectors::Halves,
                "bytes" => value.takes.selectors = Selectors::Bytes,
                "symbol" => value.takes.symbol = Some(None),
                _ => match word.split_once(':') {
                    Some(("symbol", space)) => value.takes.symbol = Some(Some(Given::parse(space, Space::of)?)),
                    Some(("first", numbers)) => value.first_numbers.get_or_insert_default().add(numbers)?,
                    Some(("whole", gpus)) => {
                        let (first, last) = gpus.split_once("..")?;
                        value.whole_on = Some(first.parse().ok()?..=last.parse().ok()?);
                    }
                    _ => value.numbers.add(word)?,
                },
            }
        }
        if !length.is_empty() {
            let products = length.strip_prefix('{')?.strip_suffix('}')?.split('|');
            value.lengths = products.map(Factor::parse_product).collect::<Option<_>>()?;
        }
        Some(value)
    }

    #[inline]
    pub(crate) fn data_type(&self, named: &Named) -> DataType {
        let ty = match self.ty {
            Given::Fixed(ty) => ty,
            Given::Slot(name) => named.get(name).and_then(|choice| choice.ty).unwrap_or(DataType::declared(Type::B32)),
        };
        match (self.form, ty.class, ty.bits) {
            (Form::Packed | Form::Word, Class::Float, 16) => DataType::declared(Type::F16x2),
            (Form::Word, ..) => DataType { bits: 32, ..ty },
            (Form::Loose, Class::Foreign, _) => DataType { class: Class::Bits, ..ty },
            (Form::Exact, ..) => DataType { class: Class::Foreign, ..ty },
            _ => DataType { bits: ty.bits * self.quarters / 4, ..ty },
        }
    }

    /// Whether a modifier gives it the type `.bf16` or `.bf16x2`.
    pub(crate) fn is_bf16(&self, named: &Named) -> bool {
        matches!(self.ty, Given::Slot(name) if named.get(name).is_some_and(|choice| choice.word.starts_with(".bf16")))
    }

    #[inline]
    pub(crate) fn is_vector(&self) -> bool {
        !self.lengths.is_empty()
    }

    /// An empty slot counts as 1, and a fraction is rounded up.
    pub(crate) fn lengths(&self, named: &Named) -> impl Iterator<Item = u32> {
        self.lengths.iter().map(|factors| {
            factors.iter().fold(1, |product, factor| {
                let number = match factor.number {
                    Given::Fixed(number) => number,
                    Given::Slot(name) => named.get(name).map_or(1, |choice| choice.number),
                };
                match factor.operator {
                    '/' => u32::div_ceil(product, number),
                    '-' => product.saturating_sub(number),
                    _ => product * number,
                }
            })
        })
    }
}

impl Factor {
    fn parse_product(text: &str) -> Option<Vec<Self>> {
        const OPERATORS: [char; 3] = ['*', '/', '-'];
        let operators = std::iter::once('*').chain(text.chars().filter(|each| OPERATORS.contains(each)));
        let factor =
            |(number, operator)| Some(Self { number: Given::parse(number, |digits| digits.parse().ok())?, operator });
        text.split(OPERATORS).zip(operators).map(factor).collect()
    }
}

impl Numbers {
    fn add(&mut self, word: &str) -> Option<()> {
        if let Some(multiple) = word.strip_prefix('%') {
            self.multiple = Some(multiple.parse().ok()?);
            return Some(());
        }
        for range in word.split('|') {
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            self.ranges.push(first.parse().ok()?..=last.parse().ok()?);
        }
        Some(())
    }

    #[inline]
    pub(crate) fn has(&self, number: i64) -> bool {
        (self.ranges.is_empty() || self.ranges.iter().any(|range| range.contains(&number)))
            && self.multiple.is_none_or(|multiple| number % multiple == 0)
    }
}
