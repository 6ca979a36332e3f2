//! `clusterlaunchcontrol`.

use crate::stand::{OUTPUT, Stand};

#[test]
fn each_block_is_either_run_or_taken_over_once() {
    let body = format!(
        ".reg .b128 %response; mbarrier.init.shared.b64 [barriers], 1; mov.u32 %r0, %b; mov.u32 %r1, 0;
        work: mad.wide.u32 %a0, %r0, 4, %out; red.add.u32 [%a0+{OUTPUT}+4], 1;
        mbarrier.arrive.expect_tx.shared.b64 _, [barriers], 16; fence.proxy.async;
        clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [tiles], [barriers];
        poll: mbarrier.try_wait.parity.shared.b64 %p1, [barriers], %r1; @!%p1 bra poll;
        xor.b32 %r1, %r1, 1; ld.shared.b128 %response, [tiles];
        clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p0, %response; @!%p0 ret;
        clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %r0, %response;
        red.add.u32 [%out+{OUTPUT}], 1; bra work;"
    );
    for seed in [None, Some(0), Some(1)] {
        let mut stand = Stand::new("sm_100a", 1, &body);
        stand.config.grid = Some([200, 1, 1]);
        stand.config.seed = seed;
        let counts = stand.results::<u32>(201);
        assert!(counts[0] > 0, "no block was taken over with seed {seed:?}");
        assert_eq!(counts[1..], [1; 200]);
    }
}
