//! Copies LLVM's types into plain data.

use rustc_hash::FxHashMap;

use crate::abi::facts::Variable;
use crate::ir::Origins;
use crate::layout::{self, Kind, TypeId, Types};
use crate::llvm::{Module, Type, TypeKind};

/// The most characters of a type's text that are kept.
const LONGEST_NAME: usize = 100;

#[derive(Default)]
pub(super) struct Importer<'m> {
    pub(super) types: Types,
    /// Each with how deep it nests.
    known: FxHashMap<Type<'m>, (TypeId, usize)>,
}

impl<'m> Importer<'m> {
    /// `None` for a type without a size, or one that nests too deep.
    pub(super) fn import(&mut self, ty: Type<'m>) -> Option<TypeId> {
        ty.has_fixed_size().then(|| self.within(ty, layout::DEEPEST))?.map(|(id, _)| id)
    }

    fn within(&mut self, ty: Type<'m>, room: usize) -> Option<(TypeId, usize)> {
        if let Some(&known) = self.known.get(&ty) {
            return Some(known).filter(|&(_, depth)| depth <= room);
        }
        let room = room.checked_sub(1)?;
        let mut depth = 0;
        let mut inner = |ty| self.within(ty, room).inspect(|&(_, own)| depth = own.max(depth)).map(|(id, _)| id);
        let kind = match ty.kind() {
            TypeKind::Integer(bits) => Kind::Integer(bits),
            TypeKind::Pointer(space) => Kind::Pointer(space),
            TypeKind::Vector(lane, lanes) => Kind::Vector(inner(lane)?, lanes),
            TypeKind::Array(element, length) => Kind::Array(inner(element)?, length),
            TypeKind::Struct => {
                Kind::Struct { fields: ty.fields().map(inner).collect::<Option<_>>()?, is_packed: ty.is_packed() }
            }
            _ => Kind::Float(ty.number_bits()?),
        };
        let mut name = ty.to_string();
        if let Some((end, _)) = name.char_indices().nth(LONGEST_NAME) {
            name.replace_range(end.., "...");
        }
        Some(*self.known.entry(ty).or_insert((self.types.add(name, kind), depth + 1)))
    }

    /// The struct that a user means by `name`, which may lack the `%` and the prefix that clang gives it.
    pub(super) fn named(&mut self, module: &'m Module<'m>, name: &str, origins: &Origins<'_>) -> Option<Variable> {
        let name = name.trim_start_matches('%').trim_matches('"');
        let prefixes = ["", "struct.", "class.", "union."];
        let ty = prefixes.iter().find_map(|prefix| module.named_type(&format!("{prefix}{name}")))?;
        let text = ty.to_string();
        let span = origins.in_any_file(|index| index.named_type(&text));
        Some(Variable { name: text.into_bytes(), span, ty: self.import(ty)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::{Placed, Rules};
    use crate::llvm::{Layout, Llvm};

    /// A type that may hold the named ones below `earlier`.
    fn random_type(random: &mut fastrand::Rng, earlier: usize) -> String {
        let scalars =
            ["i1", "i4", "i8", "i16", "i24", "i32", "i48", "i64", "i96", "i128", "i256", "half", "bfloat", "float"];
        let others =
            ["double", "x86_fp80", "fp128", "ptr", "ptr addrspace(1)", "ptr addrspace(3)", "ptr addrspace(270)"];
        let scalar = random.choice([&scalars[..], &others].concat()).unwrap();
        match random.u8(..8) {
            0 => format!("<{} x {scalar}>", random.u8(1..10)),
            1 => format!("[{} x {}]", random.u8(..5), random_type(random, earlier)),
            2 if earlier > 0 => format!("%t{}", random.usize(..earlier)),
            _ => scalar.to_owned(),
        }
    }

    #[test]
    fn sizes_and_offsets_are_those_that_llvm_gives() {
        let mut random = fastrand::Rng::with_seed(5);
        let text: String = (0..400)
            .map(|index| {
                let fields: Vec<_> = (0..random.u8(..6)).map(|_| random_type(&mut random, index)).collect();
                let (open, close) = if random.u8(..5) == 0 { ("<{", "}>") } else { ("{", "}") };
                format!("%t{index} = type {open} {} {close}\n", fields.join(", "))
            })
            .collect();
        let llvm = Llvm::start();
        let session = llvm.session();
        let parsed = session.parse_text("", text.as_bytes(), &mut |_, _| String::new());
        let module = parsed.unwrap().0;
        let mut importer = Importer::default();
        for index in 0..400 {
            importer.import(module.named_type(&format!("t{index}")).unwrap()).unwrap();
        }
        let triples = [
            "nvptx64",
            "nvptx",
            "x86_64-linux-gnu",
            "x86_64-pc-windows-msvc",
            "aarch64-linux-gnu",
            "powerpc64le-linux-gnu",
            "i686-linux-gnu",
            "i686-pc-windows-msvc",
            "armv7-linux-gnueabihf",
            "s390x-linux-gnu",
        ];
        let old = ["", "e-i64:64-v16:16-v32:32-n16:32:64", "e-p3:32:32-a:64:64-f80:32"].map(str::to_owned);
        for text in triples.iter().map(|triple| Layout::default_for(triple).unwrap()).chain(old) {
            let theirs = Layout::parse(&text).unwrap();
            let ours = Placed::new(&importer.types, Rules::parse(&text));
            for (&ty, &(id, _)) in &importer.known {
                let own = ours.of(id);
                let expected = (theirs.stored_size(ty), theirs.size(ty), theirs.alignment(ty));
                assert_eq!((own.stored, own.size, own.alignment), expected, "{ty} under `{text}`");
                assert!(ours.fields(id).map(|(offset, _)| offset).eq(theirs.offsets(ty)), "{ty} under `{text}`");
            }
        }
    }
}
