//! The special registers.

use crate::machine::decode::{Decoded, Decoder, Unsupported};
use crate::machine::exec::Executor;
use crate::machine::registers::{LANES, Value};
use crate::machine::shape::{Shape, ThreadId, coordinates};

/// How far the clocks advance each time that a warp reads one.
const TICKS: u64 = 1000;

impl Decoder<'_, '_> {
    /// `axis` is that of `.x`, `.y`, `.z` or `.w`, for a register that has them.
    pub(in crate::machine::decode) fn special_register(&mut self, name: &str, axis: usize) -> Decoded<Value> {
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
                let to = self.frame.temporary(64);
                self.effect(&[], &[to], move |executor, mask| {
                    executor.cluster.ticks += TICKS;
                    let ticks = executor.cluster.ticks;
                    executor.frame_mut().write(to.low, &[ticks as u32; LANES], mask);
                    executor.frame_mut().write(to.high, &[(ticks >> 32) as u32; LANES], mask);
                    Ok(())
                });
                if name.ends_with("_hi") { Value::narrow(to.high) } else { to }
            }
            ("%total_smem_size" | "%aggr_smem_size", ..) => {
                self.row_of(|executor| [executor.grid.shared.iter().map(|extent| extent.bytes as u32).sum(); LANES])
            }
            ("%dynamic_smem_size", ..) => self.constant(self.request.dynamic_shared.into()),
            ("%nwarpid", ..) => self.constant(64),
            // This is the first launch, on a GPU with one multiprocessor and nothing else.
            ("%nsmid" | "%gridid", ..) => self.constant(1),
            ("%smid" | "%current_graph_exec", ..) => Value::ZERO,
            _ if ["%pm", "%envreg", "%reserved_smem"].iter().any(|start| name.starts_with(start)) => Value::ZERO,
            _ => return Err(Unsupported(format!("a use of `{name}`"))),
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
