//! The special registers.

use crate::decode::{Decoded, Decoder};
use crate::exec::{Executor, Flow};
use crate::fault::Unsupported;
use crate::memory::RESERVED_SHARED;
use crate::registers::{LANES, Value};
use crate::shape::{Shape, ThreadId, coordinates};

/// Where the part of the reserved shared memory starts that cooperative groups use.
const COOPERATIVE_GROUPS_OFFSET: u64 = 64;

impl Decoder<'_> {
    /// `axis` is that of `.x`, `.y`, `.z` or `.w`, for a register that has them.
    pub(crate) fn special_register(&mut self, name: &str, axis: usize) -> Decoded<Value> {
        let of_warp: Option<fn(&Shape, ThreadId) -> [u32; 3]> = match name {
            "%ntid" => Some(|shape, _| shape.block),
            "%ctaid" => Some(Shape::block_of),
            "%nctaid" => Some(|shape, _| shape.grid),
            "%clusterid" => Some(Shape::cluster_of),
            "%nclusterid" => Some(|shape, _| shape.clusters()),
            "%cluster_ctaid" => Some(|shape, thread| coordinates(shape.rank_of(thread), shape.cluster)),
            "%cluster_nctaid" => Some(|shape, _| shape.cluster),
            "%cluster_ctarank" => Some(|shape, thread| [shape.rank_of(thread); 3]),
            "%cluster_nctarank" => Some(|shape, _| [shape.cluster_blocks(); 3]),
            "%is_explicit_cluster" => Some(|shape, _| [shape.has_clusters.into(); 3]),
            "%warpid" => Some(|shape, thread| [thread % shape.block_ids() / LANES as u32; 3]),
            _ => None,
        };
        let of_lane: Option<fn(u32) -> u32> = match name {
            "%laneid" => Some(|lane| lane),
            "%lanemask_eq" => Some(|lane| 1 << lane),
            "%lanemask_lt" => Some(|lane| !(!0 << lane)),
            "%lanemask_le" => Some(|lane| !(!1 << lane)),
            "%lanemask_gt" => Some(|lane| !1 << lane),
            "%lanemask_ge" => Some(|lane| !0 << lane),
            _ => None,
        };
        Ok(match (name, of_warp, of_lane) {
            _ if axis == 3 => Value::ZERO,
            (_, Some(read), _) => {
                self.row_of(move |executor| [read(&executor.grid.shape, executor.thread(0))[axis]; LANES])
            }
            (_, _, Some(read)) => self.row_of(move |_| std::array::from_fn(|lane| read(lane as u32))),
            ("%tid", ..) => {
                self.row_of(move |executor| executor.grid.thread_indices[executor.warp.number as usize][axis])
            }
            ("%clock" | "%clock64" | "%clock_hi" | "%globaltimer" | "%globaltimer_lo" | "%globaltimer_hi", ..) => {
                // Rows of its own keep the time apart from other temporaries, for the proof of a livelock.
                let to = self.frame.hidden();
                self.effect(&[], &[to], move |executor, mask| {
                    let ticks = executor.read_clock();
                    executor.frame_mut().write(to.low, &[ticks as u32; LANES], mask);
                    executor.frame_mut().write(to.high, &[(ticks >> 32) as u32; LANES], mask);
                    Ok(())
                });
                self.flows(Flow::Time);
                if name.ends_with("_hi") { Value::narrow(to.high) } else { to }
            }
            ("%total_smem_size", ..) => self.row_of(|executor| [executor.grid.facts.total_shared_bytes; LANES]),
            ("%aggr_smem_size", ..) => self.row_of(|executor| {
                [executor.grid.facts.total_shared_bytes + (RESERVED_SHARED.end - RESERVED_SHARED.start) as u32; LANES]
            }),
            ("%dynamic_smem_size", ..) => self.row_of(|executor| [executor.grid.facts.dynamic_shared_bytes; LANES]),
            ("%reserved_smem_offset_begin" | "%reserved_smem_offset_0", ..) => self.constant(RESERVED_SHARED.start),
            ("%reserved_smem_offset_1", ..) => self.constant(RESERVED_SHARED.start + COOPERATIVE_GROUPS_OFFSET),
            ("%reserved_smem_offset_end", ..) => self.constant(RESERVED_SHARED.end),
            ("%reserved_smem_offset_cap", ..) => self.constant(RESERVED_SHARED.end - RESERVED_SHARED.start),
            // A cooperative launch has the address of the grid's workspace in these two.
            ("%envreg1", ..) => self.constant(self.module.address_map().grid_workspace() >> 32),
            ("%envreg2", ..) => self.constant(self.module.address_map().grid_workspace() & u64::from(u32::MAX)),
            ("%nwarpid", ..) => self.row_of(|executor| [executor.grid.facts.resident_warps; LANES]),
            ("%gridid", ..) => Value {
                low: self.row_of(|executor| [executor.grid.facts.grid_id as u32; LANES]).low,
                high: self.row_of(|executor| [(executor.grid.facts.grid_id >> 32) as u32; LANES]).low,
            },
            // The GPU has one multiprocessor and nothing else.
            ("%nsmid", ..) => self.constant(1),
            ("%smid" | "%current_graph_exec", ..) => Value::ZERO,
            _ if name.starts_with("%pm") || name.starts_with("%envreg") => Value::ZERO,
            _ => return Err(Unsupported::SpecialRegister(name.to_owned())),
        })
    }

    fn row_of(&mut self, read: impl Fn(&Executor<'_>) -> [u32; LANES] + Send + Sync + 'static) -> Value {
        let to = self.frame.temporary(32);
        self.effect(&[], &[to], move |executor, mask| {
            let row = read(executor);
            executor.frame_mut().write(to.low, &row, mask);
            Ok(())
        });
        to
    }
}
