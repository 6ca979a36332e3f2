//! `invalid-initialiser`: an initial value that does not fit its variable.

use super::Checker;
use crate::diagnostic::Rule;
use crate::findings::quote;
use crate::isa::data_type::{Class, DataType};
use crate::keywords::{Space, Type};
use crate::resolve::Binding;
use crate::tree::{Extent, Operand, OperandKind, Run, Shape, Variable, is_extern};

/// What the initialiser of a texture, a sampler or a surface can set.
const FIELDS: &str = "width height depth channel_data_type channel_order normalized_coords filter_mode addr_mode_0 \
    addr_mode_1 addr_mode_2 array_size num_mipmap_levels num_samples force_unnormalized_coords memory_layout";

/// The place of a fault, its message and its help.
type Checked = Result<(), (Extent, String, &'static str)>;

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    for variable in &module.variables {
        let (Some((index, whole, parts)), Some(ty)) = (module.outermost(variable.initialiser).next(), variable.ty)
        else {
            continue;
        };
        let refuse = |fact: &str, help| Err((whole.at, fact.to_owned(), help));
        let checked = match variable.space {
            _ if is_extern(variable.linkage) => {
                refuse("cannot be given to an `.extern` variable", "leave it to the definition")
            }
            Space::Global | Space::Const => Walk { checker, variable, ty }.level(0, index, parts),
            _ => refuse("is not allowed outside `.global` and `.const`", "store the value when the kernel starts"),
        };
        if let Err((at, fact, help)) = checked {
            let message = format!("the initialiser of {} {fact}", checker.name(variable.name));
            checker.findings.error(Rule::InvalidInitialiser, at, message, help);
        }
    }
}

struct Walk<'c, 'a, 'm> {
    checker: &'c Checker<'a, 'm>,
    variable: &'c Variable,
    ty: Type,
}

impl Walk<'_, '_, '_> {
    /// There is one level of braces for each dimension, and one for the lanes of a vector.
    fn level(&self, depth: usize, index: usize, parts: Run<Operand>) -> Checked {
        let module = self.checker.module;
        let sizes = &module[self.variable.dimensions];
        let operand = module.operands[index];
        let has_braces = matches!(operand.kind, OperandKind::Group { shape: Shape::Braces, .. });
        let lanes = self.variable.vector.map(|(lanes, _)| u64::from(lanes)).filter(|_| depth == sizes.len());
        let needs_braces = depth < sizes.len() || lanes.is_some() || self.ty.is_opaque();
        match (needs_braces, has_braces) {
            (false, false) => return self.scalar(index),
            (false, true) => return Err((operand.at, "has braces around a single value".to_owned(), "remove them")),
            (true, false) => {
                return Err((operand.at, "lacks braces".to_owned(), "put `{ }` around each array and vector"));
            }
            (true, true) if self.ty.is_opaque() && depth >= sizes.len() => return self.fields(parts),
            (true, true) => {}
        }
        let given = module.outermost(parts).count() as u64;
        let size = sizes.get(depth).and_then(|size| match size.kind {
            OperandKind::Constant(size) => size.integer().filter(|&size| size > 0),
            _ => None,
        });
        match lanes.or(size) {
            Some(room) if given > room || (lanes.is_some() && given < room) => Err((
                operand.at,
                format!("has {given} values for {room} elements"),
                "make the size and the values agree",
            )),
            None if given == 0 => {
                Err((operand.at, "is empty, and the array has no size".to_owned(), "give it at least one element"))
            }
            _ => module.outermost(parts).try_for_each(|(index, _, parts)| self.level(depth + 1, index, parts)),
        }
    }

    fn fields(&self, parts: Run<Operand>) -> Checked {
        let module = self.checker.module;
        module.outermost(parts).try_for_each(|(index, field, _)| {
            let is_known = matches!(field.kind, OperandKind::Group { shape: Shape::Field, .. })
                && FIELDS.split(' ').any(|known| known == module.text(module.operands[index + 1].at));
            let help = "write `field = value`, with a field such as `width` or `filter_mode`";
            is_known
                .then_some(())
                .ok_or_else(|| (field.at, format!("has {}, which sets no field", quote(module.text(field.at))), help))
        })
    }

    #[inline]
    fn scalar(&self, index: usize) -> Checked {
        let module = self.checker.module;
        let Operand { at, kind } = module.operands[index];
        let class = DataType::declared(self.ty).class;
        let wrong = |help| Err((at, format!("has {} for a `{}`", quote(module.text(at)), self.ty.text()), help));
        match kind {
            _ if matches!(self.ty, Type::F16 | Type::F16x2) => wrong("declare it with a `.b` type, and give the bits"),
            OperandKind::Constant(value) => match (class, value.integer()) {
                (Class::Integer, None) => wrong("write an integer"),
                (Class::Float, Some(_)) => wrong("write a floating-point number, such as `1.0` or `0f3F800000`"),
                _ => Ok(()),
            },
            OperandKind::Group { shape: Shape::Mask, .. } => {
                let is_byte = |mask: u64| (0..8).any(|byte| mask == 0xFF << (8 * byte));
                match (module.operands[index + 1].kind, module.operands[index + 2].kind) {
                    (OperandKind::Constant(mask), _) if !mask.integer().is_some_and(is_byte) => {
                        wrong("a mask picks one byte, as `0xFF00` does")
                    }
                    (_, OperandKind::Constant(_)) => Ok(()),
                    _ if matches!(self.ty, Type::U8 | Type::U16 | Type::U32 | Type::U64) => self.address(index + 2),
                    _ => wrong("a byte of an address goes into a `.u8`"),
                }
            }
            _ if matches!(self.ty, Type::U32 | Type::U64) => self.address(index),
            _ => wrong("an address goes into a `.u64`, or byte by byte into `.u8` with masks such as `0xFF(name)`"),
        }
    }

    /// `name`, `generic(name)`, or either with an offset.
    fn address(&self, whole: usize) -> Checked {
        let module = self.checker.module;
        let mut name = whole;
        while let OperandKind::Group { shape: Shape::Sum | Shape::Generic, .. } = module.operands[name].kind {
            name += 1;
        }
        let at = module.operands[name].at;
        let wrong = |what: &str, help| Err((at, format!("holds {what} {}", quote(module.text(at))), help));
        match self.checker.names.bindings[name] {
            Binding::Function(_) if name != whole => {
                wrong("more than the plain address of the function", "write only its name")
            }
            Binding::Unknown if !matches!(module.operands[name].kind, OperandKind::Name { .. }) => {
                wrong("the expression", "write a number or an address")
            }
            binding => match binding.storage(module) {
                Some(storage) if !matches!(storage.space, Space::Global | Space::Const) => wrong(
                    "an address that is not known before the launch, that of",
                    "store the address when the kernel starts",
                ),
                _ => Ok(()),
            },
        }
    }
}
