//! `mbarrier`.

use ptxgen_ptx::Modifier;
use ptxgen_ptx::tree::Shape;

use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Mbarrier, MbarrierChange, Signal};
use crate::memory::{Space, in_block};
use crate::registers::{Mask, Value, lanes};

impl Decoder<'_> {
    pub(super) fn mbarrier(&mut self) -> Decoded {
        use Modifier::{Arrive, ArriveDrop, CompleteTx, ExpectTx, Init, Inval, PendingCount, TestWait, TryWait};
        let kinds =
            [Init, Inval, PendingCount, Arrive, ArriveDrop, CompleteTx, TestWait, TryWait, Modifier::CheckLayout];
        let has_bytes = self.mnemonic.has(ExpectTx);
        let Some(kind) = self.mnemonic.one_of(&kinds).or(has_bytes.then_some(ExpectTx)) else { return invalid() };
        self.mnemonic.one_of(&[Modifier::NoComplete, Modifier::PhasePrimary]);
        let is_conditional = self.mnemonic.has(Modifier::PhaseConditional);
        let is_layout_v1 = self.mnemonic.one_of(&[Modifier::LayoutV0, Modifier::LayoutV1]) == Some(Modifier::LayoutV1);
        if kind == PendingCount {
            return self.each([64], |[state]| Mbarrier::of_token(state).pending as u64);
        }
        let is_ordered = self.order().is_none_or(|order| order.acquires || order.releases);
        let arrives = matches!(kind, Arrive | ArriveDrop);
        let waits = matches!(kind, TestWait | TryWait);
        let has_result = arrives || waits || kind == Modifier::CheckLayout;
        let has_report_value = waits && self.unit.shape(self.node(1)?) != Some(Shape::Address);
        let first = usize::from(has_result) + usize::from(has_report_value);
        let [to, has_report] = if has_result { self.destination_pair()? } else { [Value::SINK; 2] };
        let (space, address) = self.pointer(first, self.mnemonic.space())?;
        let by_parity = self.mnemonic.has(Modifier::Parity);
        let last = self.operands.len() - 1;
        let blocks = self.multicast_mask(last)?;
        let has_operand = blocks.is_none() || last > first + 1;
        let operand =
            self.optional_source(first + 1, if waits && !by_parity { 64 } else { 32 })?.filter(|_| has_operand);
        let uses = [address, operand.unwrap_or(self.constant(1))];
        match kind {
            Init => self.lane_effect(to, uses, move |executor, lane, [address, count]| {
                executor.initialise_mbarrier(lane, space, address, count, is_layout_v1).map(|()| 0)
            }),
            Inval => self.lane_effect(to, uses, move |executor, lane, [address, _]| {
                executor.invalidate_mbarrier(lane, space, address).map(|()| 0)
            }),
            Modifier::CheckLayout => self.lane_effect(to, uses, move |executor, lane, [address, _]| {
                Ok((executor.is_mbarrier_of_layout_v1(lane, space, address)? == is_layout_v1).into())
            }),
            TestWait | TryWait => {
                let report_value = if has_report_value { self.destination(1)? } else { Value::SINK };
                let results = [to, has_report, report_value];
                self.effect(&uses, &results, move |executor, mask| {
                    for lane in lanes(mask) {
                        let [address, phase] = uses.map(|value| executor.get(value, lane));
                        let is_odd = if by_parity { phase & 1 == 1 } else { Mbarrier::of_token(phase).is_odd_phase };
                        let waited =
                            executor.test_mbarrier(lane, space, address, is_odd, is_conditional, is_ordered)?;
                        for (result, value) in
                            results.into_iter().zip([waited.is_over, waited.has_report, waited.has_report])
                        {
                            executor.set(result, lane, value.into());
                        }
                    }
                    Ok(())
                });
            }
            _ => self.lane_effect(
                to,
                [uses[0], uses[1], blocks.unwrap_or(Value::ZERO)],
                move |executor, lane, [address, count, mask]| {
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
                    if blocks.is_none() {
                        return executor.change_mbarrier(lane, space, address, change);
                    }
                    let window =
                        if space == Space::Generic { executor.grid.memory.map.window(Space::Shared) } else { 0 };
                    for address in lanes(mask as Mask).map(|rank| in_block(address.wrapping_sub(window), rank as u64)) {
                        executor.change_mbarrier(lane, Space::Cluster, address, change)?;
                    }
                    Ok(0)
                },
            ),
        }
        Ok(())
    }
}
