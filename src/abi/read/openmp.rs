//! OpenMP launches. The map types say which entries become parameters, and which of those go by value. The host's
//! fallback function says so too, but it may have been inlined away.

use super::launches::Reader;
use crate::abi::facts::{Arguments, Mapped, Passing};
use crate::llvm::{Function, Instruction, Opcode, Value};

// Bits of a map type, from `OpenMPOffloadMappingFlags` in LLVM's `OMPConstants.h`.
const TARGET_PARAM: u64 = 0x20;
const LITERAL: u64 = 0x100;
const IMPLICIT: u64 = 0x200;
const MEMBER_OF: u64 = 0xffff << 48;

/// The version of `__tgt_kernel_arguments` with which the runtime began to pass a first parameter of its own.
const LEADING_VERSION: u64 = 3;
const MOST_ENTRIES: u64 = 1 << 16;

/// The arrays of a launch.
struct Lists<'m> {
    leading: usize,
    count: Option<u64>,
    bases: Option<Value<'m>>,
    sizes: Option<Value<'m>>,
    types: Option<Value<'m>>,
    names: Option<Value<'m>>,
}

/// Reads the calls of a function, if it is one that launches.
pub(super) fn read<'m>(reader: &mut Reader<'m, '_>, name: &str, function: Function<'m>) {
    let Some(form) = name.strip_prefix("__tgt_target").map(|form| form.replace("_nowait", "").replace("_teams", ""))
    else {
        return;
    };
    let region = match form.as_str() {
        "_kernel" => 4,
        "_mapper" => 2,
        "" => 1,
        _ => return,
    };
    for call in function.calls() {
        let passed = call.arguments();
        let rest = passed.get(region + 1..).unwrap_or_default();
        let lists = match (form.as_str(), rest) {
            ("_kernel", &[block, ..]) => in_block(reader, call, block),
            // Until LLVM 14, the arrays were arguments of the call.
            (_, &[count, bases, _, sizes, types, ref more @ ..]) => {
                let names = more.first().copied().filter(|_| form == "_mapper");
                let [bases, sizes, types] = [bases, sizes, types].map(Some);
                Ok(Lists { leading: 0, count: count.as_integer(), bases, sizes, types, names })
            }
            _ => Err("the call lacks arguments".to_owned()),
        };
        let arguments = lists.and_then(|lists| {
            let mapped = mapped(reader, call, &lists).ok_or("its map types are not constants")?;
            Ok(Arguments::OpenMp { leading: lists.leading, mapped })
        });
        reader.launch(call, passed.get(region).copied(), arguments.unwrap_or_else(Arguments::Unknown));
    }
}

/// A `__tgt_kernel_arguments` starts with its version and a count, and goes on with pointers.
fn in_block<'m>(reader: &Reader<'m, '_>, call: Instruction<'m>, block: Value<'m>) -> Result<Lists<'m>, String> {
    let memory = &reader.memory;
    let leading = match memory.integer(call, block, 0) {
        Some(version @ ..=LEADING_VERSION) => usize::from(version == LEADING_VERSION),
        Some(version) => return Err(format!("its arguments are of version {version}, which ptxgen does not know")),
        None => return Err("its arguments are not built in this function".to_owned()),
    };
    let [bases, sizes, types, names] =
        [0, 2, 3, 4].map(|index| memory.read(call, block, 8 + index * memory.pointer_size()));
    Ok(Lists { leading, count: memory.integer(call, block, 4), bases, sizes, types, names })
}

fn mapped<'m>(reader: &Reader<'m, '_>, call: Instruction<'m>, lists: &Lists<'m>) -> Option<Vec<Mapped>> {
    let memory = &reader.memory;
    let count = lists.count.filter(|&count| count < MOST_ENTRIES)? as i64;
    let types: Vec<u64> =
        (0..count).map(|index| memory.integer(call, lists.types?, 8 * index)).collect::<Option<_>>()?;
    let pointer = |list: Option<Value<'m>>, index: i64| memory.read(call, list?, index * memory.pointer_size());
    let parameters = (0..count).zip(&types).filter(|&(_, &bits)| bits & TARGET_PARAM != 0);
    let mapped = parameters.map(|(index, &bits)| {
        let passing = match pointer(lists.bases, index) {
            _ if bits & LITERAL == 0 => Passing::Address,
            None => Passing::Literal,
            Some(value) if value.is_zero() => Passing::Literal,
            Some(value) if value.ty().address_space().is_some() && !is_number(value) => Passing::Address,
            Some(_) => Passing::Scalar,
        };
        let has_members = types.get(index as usize + 1).is_some_and(|next| next & MEMBER_OF != 0);
        let is_whole =
            if bits & LITERAL == 0 { bits & IMPLICIT != 0 && !has_members } else { passing != Passing::Address };
        let size = lists.sizes.filter(|_| is_whole).and_then(|sizes| memory.integer(call, sizes, 8 * index));
        // With debug information there is `;NAME;FILE;LINE;COLUMN;;` for each entry.
        let place = pointer(lists.names, index).and_then(|name| memory.string(name));
        let name = place.and_then(|place| Some(place.split(';').nth(1).filter(|&name| name != "unknown")?.to_owned()));
        Mapped { name, passing, size: size.filter(|&size| size != 0) }
    });
    Some(mapped.collect())
}

fn is_number(pointer: Value<'_>) -> bool {
    pointer.as_instruction().map(Instruction::opcode).or(pointer.expression_opcode()) == Some(Opcode::LLVMIntToPtr)
}
