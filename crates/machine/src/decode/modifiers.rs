//! The modifiers of the instruction that is being decoded. Each that is asked for is ticked off, so that one which
//! nothing understood cannot be passed over.

use std::cell::Cell;

use ptxgen_ptx::{Mnemonic, Modifier, Opcode};

use super::{Decoded, Type, invalid};
use crate::float::Rounding;
use crate::memory::Space;

/// Whether a modifier changes no result: it is a hint to the caches, or a promise about the warp.
fn is_hint(modifier: Modifier) -> bool {
    use Modifier::*;
    matches!(modifier, Ca | Cg | Cs | Lu | Cv | Wb | Wt | Weak | Uni | Aligned | ProxyReadonly)
        || matches!(modifier, L1EvictFirst | L1EvictLast | L1EvictNormal | L1EvictUnchanged | L1NoAllocate)
        || matches!(modifier, L2EvictFirst | L2EvictLast | L2EvictNormal | L2EvictUnchanged)
        || matches!(modifier, L2CacheHint | L2Prefetch64 | L2Prefetch128 | L2Prefetch256)
}

pub(super) struct Modifiers<'m> {
    pub(super) opcode: Opcode,
    pub(super) types: Vec<Type>,
    /// The N of `.vN`, or 1.
    pub(super) vector: u32,
    /// The M, N and K of a matrix product.
    pub(super) shape: Option<[usize; 3]>,
    pub(super) text: &'m str,
    /// Each with whether it has been asked for.
    known: Vec<(Modifier, Cell<bool>)>,
    /// Those that have no meaning here.
    others: Cell<&'m [String]>,
}

impl<'m> Modifiers<'m> {
    /// For the operations that no instruction stands for.
    pub(super) fn none() -> Self {
        let others = Cell::default();
        Self { opcode: Opcode::Ret, types: Vec::new(), vector: 1, shape: None, text: "", known: Vec::new(), others }
    }

    pub(super) fn of(mnemonic: &'m Mnemonic) -> Self {
        Self {
            opcode: mnemonic.opcode,
            types: mnemonic.types.iter().map(|&ty| Type::of(ty)).collect(),
            vector: mnemonic.vector,
            shape: mnemonic.shape,
            text: &mnemonic.text,
            known: mnemonic.modifiers.iter().map(|&modifier| (modifier, is_hint(modifier).into())).collect(),
            others: Cell::new(&mnemonic.others),
        }
    }

    /// What each modifier that `read` knows stands for, in their order.
    pub(super) fn all<T>(&self, read: impl Fn(Modifier) -> Option<T>) -> Vec<T> {
        self.known.iter().filter_map(|(modifier, is_asked)| read(*modifier).inspect(|_| is_asked.set(true))).collect()
    }

    pub(super) fn find<T>(&self, read: impl Fn(Modifier) -> Option<T>) -> Option<T> {
        self.all(read).into_iter().next()
    }

    pub(super) fn has(&self, modifier: Modifier) -> bool {
        self.one_of(&[modifier]).is_some()
    }

    pub(super) fn one_of(&self, modifiers: &[Modifier]) -> Option<Modifier> {
        self.find(|modifier| modifiers.contains(&modifier).then_some(modifier))
    }

    /// For an instruction on which no modifier has any bearing.
    pub(super) fn ignore_rest(&self) {
        self.all(Some);
        self.others.set(&[]);
    }

    /// A modifier that nothing has asked for, and that may have a meaning.
    pub(super) fn unknown(&self) -> Option<&str> {
        let unasked = self.known.iter().find(|(_, is_asked)| !is_asked.get());
        // A collector is a cache of the tensor core.
        let other = self.others.get().iter().find(|word| !word.starts_with(".collector::"));
        other.map(String::as_str).or(unasked.map(|(modifier, _)| modifier.text()))
    }

    pub(super) fn ty(&self, index: usize) -> Decoded<Type> {
        self.types.get(index).copied().map_or_else(invalid, Ok)
    }

    /// `.rni` and its like count too.
    pub(super) fn rounding(&self) -> Rounding {
        let rounding = self.find(|modifier| match modifier {
            Modifier::Rn | Modifier::Rni => Some(Rounding::NearestEven),
            Modifier::Rna => Some(Rounding::NearestAway),
            Modifier::Rz | Modifier::Rzi => Some(Rounding::Zero),
            Modifier::Rm | Modifier::Rmi => Some(Rounding::Down),
            Modifier::Rp | Modifier::Rpi => Some(Rounding::Up),
            _ => None,
        });
        rounding.unwrap_or(Rounding::NearestEven)
    }

    pub(super) fn spaces(&self) -> Vec<Space> {
        self.all(|modifier| match modifier {
            Modifier::Global => Some(Space::Global),
            Modifier::Shared | Modifier::SharedCta => Some(Space::Shared),
            Modifier::SharedCluster => Some(Space::Cluster),
            Modifier::Const => Some(Space::Const),
            Modifier::Local => Some(Space::Local),
            Modifier::Param | Modifier::ParamEntry | Modifier::ParamFunc => Some(Space::Param),
            _ => None,
        })
    }

    pub(super) fn space(&self) -> Space {
        self.spaces().first().copied().unwrap_or(Space::Generic)
    }
}
