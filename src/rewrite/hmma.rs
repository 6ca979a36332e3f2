//! libNVVM's matrix intrinsics, `llvm.nvvm.hmma.*`, as the `wmma` instructions that it makes of them.

use crate::llvm::{Editor, Instruction, Module, TypeKind, Value, register};
use crate::target::space;

/// `name` is what follows `hmma.`. There is no replacement if the call is not as NVVM's specification has it.
pub(super) fn replacement<'m>(
    editor: &Editor<'m>,
    module: &Module,
    name: &str,
    call: Instruction<'m>,
) -> Option<Value<'m>> {
    let words: Vec<_> = name.split('.').collect();
    let arguments = call.arguments();
    let shape = words.first().filter(|shape| matches!(**shape, "m16n16k16" | "m32n8k16" | "m8n32k16"))?;
    let flag = |index: usize| arguments.get(index)?.as_integer();
    let layout = |bit: u64| ["row", "col"][bit as usize & 1];
    let registers =
        |ty: &str| [("f16", 4), ("f32", 8)].into_iter().find(|(known, _)| *known == ty).map(|(_, count)| count);
    let list = |first: usize, count: usize| {
        format!("{{{}}}", (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", "))
    };
    let state_space = || match arguments.first()?.ty().address_space()? {
        space::GENERIC => Some(""),
        space::GLOBAL => Some(".global"),
        space::SHARED => Some(".shared"),
        _ => None,
    };
    let load = |matrix: &str, ty: &str, count: usize| {
        let order = layout(flag(2)?);
        let space = state_space()?;
        let stride = count + 1;
        let text = format!(
            "wmma.load.{matrix}.sync.aligned.{order}.{shape}{space}.{ty} {}, [${count}], ${stride};",
            list(0, count)
        );
        Some((text, count, arguments[..2].to_vec(), 2))
    };
    let (text, results, operands, wanted) = match words[1..] {
        ["ld", matrix @ ("a" | "b"), ..] => load(matrix, "f16", 8)?,
        ["ld", "c", ty, ..] => load("c", ty, registers(ty)?)?,
        ["st", "c", ty, ..] => {
            let order = layout(flag(2)?);
            let space = state_space()?;
            let count = registers(ty)?;
            let text = format!("wmma.store.d.sync.aligned.{order}.{shape}{space}.{ty} [$0], {}, $1;", list(2, count));
            (text, 0, [&arguments[..2], &arguments[3..]].concat(), 2 + count)
        }
        ["mma", to, from] => {
            let orders = flag(0)?;
            let count = registers(to)?;
            let addends = registers(from)?;
            let saturation = if flag(1)? == 0 { "" } else { ".satfinite" };
            let lists = [list(0, count), list(count, 8), list(count + 8, 8), list(count + 16, addends)].join(", ");
            let text = format!(
                "wmma.mma.sync.aligned.{}.{}.{shape}.{to}.{from}{saturation} {lists};",
                layout(orders >> 1),
                layout(orders)
            );
            (text, count, arguments[2..].to_vec(), 16 + addends)
        }
        _ => return None,
    };
    let letter = |kind| match kind {
        TypeKind::Float => Some('f'),
        TypeKind::Integer(32) => Some('r'),
        TypeKind::Pointer(space) => Some(register(module.layout().pointer_bits(space))),
        _ => None,
    };
    let outputs = call.ty().fields().map(|ty| Some(format!("={}", letter(ty.kind())?)));
    let inputs = operands.iter().map(|each| letter(each.ty().kind()).map(String::from));
    let constraints = outputs.chain(inputs).chain([Some("~{memory}".to_owned())]).collect::<Option<Vec<_>>>()?;
    let fits = call.ty().fields().len() == results
        && operands.len() == wanted
        && (results > 0 || call.ty().kind() == TypeKind::Void);
    let new = fits.then(|| editor.assembly(call, call.ty(), &operands, &text, &constraints.join(","), true))?;
    new.as_instruction()?.attributes().set_convergent();
    Some(new)
}
