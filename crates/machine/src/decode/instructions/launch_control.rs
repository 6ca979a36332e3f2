//! `clusterlaunchcontrol`: a cluster takes over the work of one that has not started.

use ptxgen_ptx::Modifier;

use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Access, Words};
use crate::memory::{AccessKind, Space, in_block};
use crate::registers::Value;

/// The words of a response are the index of the cancelled cluster's first block, and then this one.
const IS_CANCELLED: usize = 3;

impl Decoder<'_> {
    pub(super) fn launch_control(&mut self) -> Decoded {
        if self.mnemonic.has(Modifier::QueryCancel) {
            return self.query_cancel();
        }
        let stated = self.mnemonic.space();
        let is_multicast = self.mnemonic.has(Modifier::MulticastClusterAll);
        self.mnemonic.ignore_rest();
        let places = [self.pointer(0, stated)?, self.pointer(1, stated)?];
        let store = Access::plain(Space::Cluster, AccessKind::Store, 16);
        self.lane_effect(Value::SINK, places.map(|(_, address)| address), move |executor, lane, addresses| {
            let own = executor.warp.rank;
            let mut words = Words::default();
            if let Some(first_block) = executor.cancel_cluster() {
                words.data[..IS_CANCELLED].copy_from_slice(&first_block);
                words.data[IS_CANCELLED] = 1;
            }
            for rank in (0..executor.grid.shape.cluster_blocks()).filter(|&rank| is_multicast || rank == own) {
                // An address that is not in shared memory stays as it is, and is at fault.
                let [response, barrier] =
                    [0, 1].map(|index| match executor.resolve(places[index].0, addresses[index]) {
                        Some((Space::Shared, _, address)) => in_block(address, rank.into()),
                        _ => addresses[index],
                    });
                executor.store_and_signal(lane, response, store, words, None, Some((Space::Cluster, barrier)))?;
            }
            Ok(0)
        });
        Ok(())
    }

    fn query_cancel(&mut self) -> Decoded {
        use Modifier::{GetFirstCtaid, GetFirstCtaidX, GetFirstCtaidY, GetFirstCtaidZ, IsCanceled};
        let first =
            match self.mnemonic.one_of(&[IsCanceled, GetFirstCtaid, GetFirstCtaidX, GetFirstCtaidY, GetFirstCtaidZ]) {
                Some(IsCanceled) => IS_CANCELLED,
                Some(GetFirstCtaidY) => 1,
                Some(GetFirstCtaidZ) => 2,
                _ => 0,
            };
        let [low, high] = self.elements(self.node(1)?, 128, Role::Read)?[..] else { return invalid() };
        let results: Vec<_> = self.elements(self.node(0)?, 32, Role::Write)?.iter().map(|result| result.low).collect();
        self.copy_all(&results, &[low.low, low.high, high.low, high.high][first..]);
        Ok(())
    }
}
