//! Narrow indices of `getelementptr` that may wrap. Two passes of the backend reason about such an index as if it had
//! been extended first. Just before each, the indices that it would misjudge are frozen, which ends its search there.

use std::cell::OnceCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Flag, Instruction, Opcode as O, Pass, ScalarEvolution, TypeKind, Value};

pub(super) const CONSTANTS: Rewrite = Rewrite {
    name: "index-constants",
    rule: Rule::RewriteIndex,
    rounds: &[Round::Before(Pass::SeparateConstOffset)],
    upstream: &["https://github.com/llvm/llvm-project/pull/183402", "https://github.com/llvm/llvm-project/pull/221381"],
    run: keep_constants,
};

pub(super) const NEIGHBOURS: Rewrite = Rewrite {
    name: "index-neighbours",
    rule: Rule::RewriteIndex,
    rounds: &[Round::Before(Pass::LoadStoreVectoriser)],
    upstream: &["https://github.com/llvm/llvm-project/pull/186671", "https://github.com/llvm/llvm-project/pull/223500"],
    run: keep_apart,
};

/// One operand of a `getelementptr`.
#[derive(Clone, Copy)]
struct Index<'m> {
    address: Instruction<'m>,
    operand: u32,
}

impl<'m> Index<'m> {
    /// Those that are instructions.
    fn all(rewriter: &Rewriter<'_, 'm>) -> impl Iterator<Item = Self> {
        let addresses = rewriter
            .survey
            .with(&[O::LLVMGetElementPtr])
            .filter(|each| matches!(each.ty().kind(), TypeKind::Pointer(_)));
        let indices =
            addresses.flat_map(|address| (1..address.operand_count()).map(move |operand| Self { address, operand }));
        indices.filter(|index| index.value().made_by().is_some())
    }

    fn value(self) -> Value<'m> {
        self.address.operand(self.operand)
    }

    /// What its `sext` or `zext` extends.
    fn narrow(self) -> Value<'m> {
        self.value().operand(0)
    }

    fn freeze(self, rewriter: &Rewriter<'_, 'm>, fault: &str) {
        let fix = "hide the index from that pass; `nsw` on its arithmetic says that it does not wrap";
        rewriter.announce(self.address, || fault.to_owned(), fix);
        self.address.set_operand(self.operand, rewriter.editor.freeze(self.address, self.value()));
    }
}

/// What lies between an index and a value that it is made of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Path {
    sign_extended: bool,
    zero_extended: bool,
    /// `SeparateConstOffsetFromGEP` takes the index of an `inbounds` address not to be negative.
    is_trusted: bool,
    /// That is so where it counts from the start of an object.
    is_at_start: bool,
    /// An extension has been followed by a truncation.
    is_cut: bool,
}

/// The constant that the pass would move out of an index.
#[derive(Clone, Copy)]
struct Constant {
    is_misjudged: bool,
    /// Whether it is the most negative number, which is its own negation.
    is_lowest: bool,
}

struct Search<'r, 'a, 'm> {
    rewriter: &'r Rewriter<'a, 'm>,
    known: FxHashMap<(Value<'m>, Path), Option<Constant>>,
}

/// Before `SeparateConstOffsetFromGEP`, which moves constants out of extensions.
fn keep_constants(rewriter: &Rewriter<'_, '_>) {
    let mut search = Search { rewriter, known: FxHashMap::default() };
    for index in Index::all(rewriter) {
        let bits = rewriter.layout.pointer_bits(index.address.ty().address_space().unwrap_or(0));
        let sign_extended = index.value().ty().integer_bits() < Some(bits);
        let (object, offset) = rewriter.module.strip_offset(index.address.operand(0));
        let is_at_start = offset == 0
            && (object.made_by() == Some(O::LLVMAlloca) || object.as_global().is_some())
            && (1..index.address.operand_count())
                .all(|other| other == index.operand || index.address.operand(other).is_zero());
        let path = Path {
            sign_extended,
            is_trusted: index.address.has(Flag::InBounds),
            is_at_start,
            is_cut: false,
            zero_extended: false,
        };
        if search.constant(index.value(), path).is_some_and(|constant| constant.is_misjudged) {
            index.freeze(rewriter, "LLVM would add a constant after extending this index, which may wrap before");
        }
    }
}

impl<'m> Search<'_, '_, 'm> {
    /// It goes the way of the pass's own search.
    fn constant(&mut self, value: Value<'m>, path: Path) -> Option<Constant> {
        let Some(definition) = value.as_instruction() else {
            let bytes = value.number_bytes().filter(|_| !value.is_zero())?;
            let ones = bytes.iter().map(|byte| byte.count_ones()).sum::<u32>();
            let bits = value.ty().integer_bits()?;
            return Some(Constant {
                is_misjudged: false,
                is_lowest: ones == 1 && bytes.last() == Some(&(1 << ((bits - 1) % 8))),
            });
        };
        // Unreachable code may use its own result.
        if let Some(known) = self.known.insert((value, path), None) {
            self.known.insert((value, path), known);
            return known;
        }
        let found = match definition.opcode() {
            O::LLVMSExt => self.extended(definition, Path { sign_extended: true, ..path }),
            O::LLVMZExt => {
                self.extended(definition, Path { sign_extended: false, zero_extended: true, is_trusted: false, ..path })
            }
            O::LLVMTrunc => {
                self.constant(definition.operand(0), Path { is_cut: path.sign_extended || path.zero_extended, ..path })
            }
            O::LLVMOr if definition.has(Flag::Disjoint) => {
                self.in_operands(definition, path).map(|(constant, _)| constant)
            }
            O::LLVMAdd | O::LLVMSub => self.in_sum(definition, path),
            _ => None,
        };
        self.known.insert((value, path), found);
        found
    }

    fn extended(&mut self, extension: Instruction<'m>, path: Path) -> Option<Constant> {
        self.constant(extension.operand(0), path).map(|constant| Constant { is_lowest: false, ..constant })
    }

    /// Also says whether it is in the second.
    fn in_operands(&mut self, definition: Instruction<'m>, path: Path) -> Option<(Constant, bool)> {
        (0..2).find_map(|side| {
            Some((self.constant(definition.operand(side), Path { is_trusted: false, ..path })?, side == 1))
        })
    }

    fn in_sum(&mut self, sum: Instruction<'m>, path: Path) -> Option<Constant> {
        let module = self.rewriter.module;
        let subtracts = sum.opcode() == O::LLVMSub;
        let adds_positive = !subtracts && sum.operands().any(|each| each.is_constant() && module.is_non_negative(each));
        let may_wrap =
            path.sign_extended && !sum.has(Flag::NoSignedWrap) || path.zero_extended && !sum.has(Flag::NoUnsignedWrap);
        let is_trusted = path.is_trusted && adds_positive;
        if may_wrap && !is_trusted || subtracts && path.zero_extended && !path.sign_extended {
            return None;
        }
        let (constant, is_second) = self.in_operands(sum, path)?;
        let is_misnegated = subtracts && is_second && (path.zero_extended || path.sign_extended && constant.is_lowest);
        let is_misjudged =
            path.is_cut || is_misnegated || may_wrap && !path.is_at_start && !module.is_non_negative(*sum);
        Some(Constant { is_misjudged: constant.is_misjudged || is_misjudged, ..constant })
    }
}

/// The sets of two or more that have the same key, in the order of the code.
fn groups<'m, K: Hash + Eq>(
    indices: impl IntoIterator<Item = Index<'m>>,
    key: impl Fn(Index<'m>) -> K,
) -> Vec<Vec<Index<'m>>> {
    let mut numbers = FxHashMap::default();
    let mut groups = Vec::new();
    for index in indices {
        let number = *numbers.entry(key(index)).or_insert(groups.len());
        groups.resize_with(groups.len().max(number + 1), Vec::new);
        groups[number].push(index);
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// How many of the indices before it each is compared with, which keeps the time linear. Beyond that it is frozen.
const MOST_COMPARED: usize = 256;

/// Before `LoadStoreVectorizer`, which takes two addresses with one base to be neighbours if their extended last indices
/// are. It does not compare their strides, trusts `nsw` or `nuw` on one index for both, and multiplies their
/// difference by the stride in their own width.
fn keep_apart<'m>(rewriter: &Rewriter<'_, 'm>) {
    let extended = Index::all(rewriter).filter(|index| {
        index.operand + 1 == index.address.operand_count()
            && matches!(index.value().made_by(), Some(O::LLVMSExt | O::LLVMZExt))
    });
    let alike = groups(extended, |index| {
        let leading: Vec<_> = index.address.operands().take(index.operand as usize).collect();
        (leading, index.value().made_by().map(|opcode| opcode as u32), index.narrow().ty())
    });
    let evolution = OnceCell::new();
    let mut misjudged = Vec::new();
    for group in alike {
        let flag =
            if group[0].value().made_by() == Some(O::LLVMSExt) { Flag::NoSignedWrap } else { Flag::NoUnsignedWrap };
        let is_sound_sum =
            |value: Value<'_>| value.as_instruction().is_some_and(|sum| sum.has(flag) || sum.has(Flag::Disjoint));
        let is_trusted = |value: Value<'_>| {
            value.made_by() == Some(O::LLVMAdd) && is_sound_sum(value) && value.operand(1).is_constant()
        };
        let step = |from: Index<'m>, to: Index<'m>| {
            evolution.get_or_init(|| ScalarEvolution::new(from.address.function())).distance(from.narrow(), to.narrow())
        };
        let steps_alike = |one: Index<'m>, other: Index<'m>| one.address.element_type() == other.address.element_type();
        let bits = group[0].narrow().ty().integer_bits().unwrap_or(64);
        let is_short = bits < 32;
        let is_uniform = group.iter().all(|&other| steps_alike(group[0], other));
        let lends_flag = group.iter().any(|other| is_trusted(other.narrow()));
        for &index in &group {
            let is_far = |step: i64| {
                is_short && step.unsigned_abs().saturating_mul(index.address.stride(index.operand)) >> (bits - 1) != 0
            };
            let may_wrap = !is_sound_sum(index.narrow());
            if !is_short && is_uniform && !(may_wrap && lends_flag) {
                continue;
            }
            let borrows_flag_of = |other: Index<'m>| {
                may_wrap && is_trusted(other.narrow()) && other.narrow().operand(0) != index.narrow()
            };
            let candidates =
                group.iter().filter(|other| is_short || !steps_alike(index, **other) || borrows_flag_of(**other));
            let is_misjudged = |other: Index<'m>| {
                step(index, other).is_some_and(|step| {
                    is_far(step) || !steps_alike(index, other) || step < 0 && borrows_flag_of(other)
                })
            };
            if candidates.enumerate().any(|(count, &other)| count == MOST_COMPARED || is_misjudged(other)) {
                misjudged.push(index);
            }
        }
    }
    for index in misjudged {
        index.freeze(rewriter, "LLVM may take this address for the neighbour of another, by their narrow indices");
    }
}
