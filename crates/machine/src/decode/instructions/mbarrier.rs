//! `mbarrier`.

use ptxgen_ptx::Modifier;

use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Mbarrier, MbarrierChange, Signal};
use crate::registers::Value;

impl Decoder<'_> {
    pub(super) fn mbarrier(&mut self) -> Decoded {
        use Modifier::{Arrive, ArriveDrop, CompleteTx, ExpectTx, Init, Inval, PendingCount, TestWait, TryWait};
        let kinds = [Init, Inval, PendingCount, Arrive, ArriveDrop, CompleteTx, TestWait, TryWait];
        let has_bytes = self.mnemonic.has(ExpectTx);
        let Some(kind) = self.mnemonic.one_of(&kinds).or(has_bytes.then_some(ExpectTx)) else { return invalid() };
        self.mnemonic.one_of(&[Modifier::LayoutV0, Modifier::NoComplete]);
        if kind == PendingCount {
            return self.each([64], |[state]| Mbarrier::of_token(state).pending as u64);
        }
        let is_ordered = self.order().is_none_or(|order| order.acquires || order.releases);
        let arrives = matches!(kind, Arrive | ArriveDrop);
        let waits = matches!(kind, TestWait | TryWait);
        let first = usize::from(arrives || waits);
        let to = if first == 1 { self.destination(0)? } else { Value::SINK };
        let (space, address) = self.pointer(first, self.mnemonic.space())?;
        let by_parity = self.mnemonic.has(Modifier::Parity);
        let operand = self.optional_source(first + 1, if waits && !by_parity { 64 } else { 32 })?;
        let uses = [address, operand.unwrap_or(self.constant(1))];
        match kind {
            Init => self.lane_effect(to, uses, move |executor, lane, [address, count]| {
                executor.initialise_mbarrier(lane, space, address, count).map(|()| 0)
            }),
            Inval => self.lane_effect(to, uses, move |executor, lane, [address, _]| {
                executor.invalidate_mbarrier(lane, space, address).map(|()| 0)
            }),
            TestWait | TryWait => self.lane_effect(to, uses, move |executor, lane, [address, phase]| {
                let is_odd_phase = if by_parity { phase & 1 == 1 } else { Mbarrier::of_token(phase).is_odd_phase };
                executor.test_mbarrier(lane, space, address, is_odd_phase, is_ordered).map(u64::from)
            }),
            _ => self.lane_effect(to, uses, move |executor, lane, [address, count]| {
                let count = count as i64;
                let (pending, bytes) = match kind {
                    CompleteTx => (0, -count),
                    ExpectTx => (0, count),
                    _ if has_bytes => (-1, count),
                    _ => (-count, 0),
                };
                let expected = if kind == ArriveDrop { pending } else { 0 };
                let signal = Some(Signal::Arrival { releases: arrives && is_ordered });
                let change = MbarrierChange { pending, expected, bytes, signal };
                executor.change_mbarrier(lane, space, address, change)
            }),
        }
        Ok(())
    }
}
