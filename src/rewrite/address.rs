//! What a constant expression comes to, in the terms that an initialiser of PTX has.

use crate::llvm::{Global, Layout, Module, Opcode as O, Value};

#[derive(Clone, Copy)]
pub(super) struct Term<'m> {
    /// The symbol, and the address space that its address is taken in. Without one, the offset is the value.
    pub(super) base: Option<(Global<'m>, u32)>,
    pub(super) offset: i64,
}

/// An `Err` says what the expression holds that PTX cannot.
pub(super) fn evaluate<'m>(
    module: &'m Module<'m>,
    layout: &Layout,
    value: Value<'m>,
) -> Result<Term<'m>, &'static str> {
    const ARITHMETIC: &str = "arithmetic on an address other than adding a number";
    let operand = |index| evaluate(module, layout, value.operand(index));
    let ty = value.ty();
    let bits = ty.address_space().map(|space| layout.pointer_bits(space)).or(ty.integer_bits()).ok_or(ARITHMETIC)?;
    let term = match (value.as_global(), value.expression_opcode()) {
        (Some(symbol), _) => Term { base: Some((symbol, symbol.address_space())), offset: 0 },
        (_, None) if value.is_zero() || value.is_undefined() => Term { base: None, offset: 0 },
        (_, None) => Term { base: None, offset: value.as_integer().ok_or("an address that is no symbol's")? as i64 },
        (_, Some(O::LLVMBitCast | O::LLVMPtrToInt | O::LLVMPtrToAddr | O::LLVMIntToPtr | O::LLVMTrunc)) => operand(0)?,
        (_, Some(O::LLVMAddrSpaceCast)) => {
            let term = operand(0)?;
            let space = ty.address_space().unwrap_or(0);
            Term { base: term.base.map(|(symbol, _)| (symbol, space)), ..term }
        }
        (_, Some(O::LLVMGetElementPtr)) => {
            let term = operand(0)?;
            Term { offset: term.offset.wrapping_add(module.constant_offset(value).ok_or(ARITHMETIC)?), ..term }
        }
        (_, Some(opcode @ (O::LLVMAdd | O::LLVMSub))) => match (opcode, operand(0)?, operand(1)?) {
            (O::LLVMAdd, one, other) if one.base.is_none() || other.base.is_none() => {
                Term { base: one.base.or(other.base), offset: one.offset.wrapping_add(other.offset) }
            }
            (O::LLVMSub, one, other) if other.base.is_none() || other.base == one.base => {
                Term { base: one.base.filter(|_| other.base.is_none()), offset: one.offset.wrapping_sub(other.offset) }
            }
            (O::LLVMSub, Term { base: Some(_), .. }, _) => return Err("the distance between two symbols"),
            _ => return Err(ARITHMETIC),
        },
        _ => return Err(ARITHMETIC),
    };
    match term.base {
        Some((_, space)) if bits < layout.pointer_bits(space) => Err("a part of an address"),
        None if bits < 64 => Ok(Term { offset: term.offset & ((1 << bits) - 1), ..term }),
        _ => Ok(term),
    }
}
