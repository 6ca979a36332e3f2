//! Atomic accesses. Those to global memory hold a lock, which also guards what has been released at the address.

use super::{Access, AccessKind, Executor, Fallible};
use crate::machine::memory::{Allocation, Data, Space, stripe_of};

/// What a read-modify-write does.
#[derive(Clone, Copy)]
pub(in crate::machine) struct Update {
    /// Whether it writes the bytes without regard to what they were.
    pub(in crate::machine) is_exchange: bool,
    /// Whether LLVM uses it on a whole word to reach a part, so that the bytes that stay as they are do not count.
    pub(in crate::machine) may_be_widened: bool,
}

/// From the old value to the new, and whether only the bytes that change are accessed.
type Change<'c> = (&'c dyn Fn(Data) -> Data, bool);

impl Executor<'_> {
    /// Returns the old value, and its origin if that is unwritten memory.
    pub(in crate::machine) fn update(
        &mut self,
        lane: usize,
        address: u64,
        (access, update): (&Access, Update),
        change: &dyn Fn(Data) -> Data,
    ) -> Fallible<(Data, Option<u32>)> {
        let (allocation, offset) = self.locate(lane, address, access)?;
        let old = self.atomically(lane, &allocation, offset, access, Some((change, update.may_be_widened)));
        let origin = self.origin_in(lane, &allocation, offset, access.bytes);
        if update.is_exchange {
            allocation.mark_written(offset, access.bytes);
        }
        Ok((old, origin))
    }

    /// Reads, and with a change also writes, in one step. Returns the old value.
    pub(in crate::machine) fn atomically(
        &mut self,
        lane: usize,
        allocation: &Allocation,
        offset: u32,
        access: &Access,
        change: Option<Change<'_>>,
    ) -> Data {
        let (address, is_global) = (allocation.base() + u64::from(offset), allocation.extent.space == Space::Global);
        let (number, word) = stripe_of(address);
        let mut stripe = is_global.then(|| self.grid.memory.stripe(number));
        let mut old = allocation.read(offset, access.bytes);
        let mut changed_bytes = 0xf;
        if let Some((change, may_be_widened)) = change {
            let only = |word: u32| [word, 0, 0, 0, 0, 0, 0, 0];
            if access.bytes <= 4 {
                // A plain store takes no lock, and must not get lost.
                old[0] = allocation.update_word(offset, access.bytes, |old| change(only(old))[0]);
            } else {
                allocation.write(offset, access.bytes, &change(old));
            }
            let new = change(old);
            self.warp.has_signalled |= new != old;
            if may_be_widened && access.bytes == 4 {
                changed_bytes =
                    (0..4).fold(0, |mask, byte| mask | u8::from((new[0] ^ old[0]) >> (8 * byte) & 0xff != 0) << byte);
            }
        }
        if access.kind != AccessKind::Store && allocation.lane_stride == 0 {
            self.warp.polls.note(address, u64::from(old[0]) ^ u64::from(old[1]) << 32, is_global);
        }
        if let Some(order) = access.order.filter(|_| allocation.shadow.is_some()) {
            let key = if is_global {
                number * 4 + word
            } else {
                std::ptr::from_ref(&allocation.words[offset as usize / 4]).addr()
            };
            let far = stripe.as_mut().map(|stripe| &mut stripe[word]);
            if access.kind != AccessKind::Store {
                self.observe(lane, key, far.as_deref(), order);
            }
            self.check_race(lane, allocation, offset, access, changed_bytes);
            if access.kind != AccessKind::Load {
                self.publish(lane, key, far, order);
            }
        }
        old
    }
}
