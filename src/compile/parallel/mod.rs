//! Generating the code of a large module in pieces, on all cores. The pieces depend on the module alone.

mod cached;
mod partition;

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use cached::Cached;
use partition::Partition;

use super::context::Context;
use crate::diagnostic::{Diagnostic, Quota};
use crate::ir::Origins;
use crate::llvm::{Cutter, KEEPER, Llvm, Module, Session};
use crate::protocol::{Event, Target};
use crate::ptx;
use crate::thread;

/// The PTX of a module, and the findings of the rewrites within the backend.
type Emitted = (Vec<u8>, Vec<Diagnostic>);

/// `None` if the module is not divided, if LLVM has a remark on a piece, or if two pieces disagree. The module is then
/// fit to be compiled whole, but for the names of its local symbols.
pub(super) fn in_pieces(
    llvm: &Llvm,
    context: &Context<'_>,
    module: &mut Module,
    target: Target,
    is_final: bool,
    emit: impl Fn(&mut Module, &Origins<'_>) -> Emitted + Sync,
) -> Option<Emitted> {
    let partition = Partition::new(context, module, is_final)?;
    let mut cutter = Cutter::new(module)?;
    let count = partition.sizes.len();
    let sources = context.sources;
    let llvm = llvm.shared();
    context.chose(format_args!("code generation in {} pieces", count - 1), "the module is large");
    context.send(Event::Divided);
    // The largest go first, so that no core is left alone with one at the end.
    let mut order = Vec::from_iter(0..count);
    order[1..].sort_by_key(|&piece| Reverse(partition.sizes[piece]));
    let cut: Vec<_> = (0..count).map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let cached = Cached::new(context.settings, target);
    let take_turns = |session: &Session| {
        session.stop_naming_values();
        let origins = Origins::new(sources);
        let turns = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)).copied());
        let of_piece = |piece: usize| {
            let make = || {
                let (text, findings) = emit(&mut session.read_piece(cut[piece].wait())?, &origins);
                Some((ptx::Piece::new(text).filter(|_| session.take_remarks().is_empty())?, findings))
            };
            Some((piece, cached.get_or(cut[piece].wait(), make)?))
        };
        turns.map(of_piece).collect::<Option<Vec<_>>>()
    };
    let done = std::thread::scope(|scope| {
        let work = || llvm.with_session(take_turns);
        let cores = context.settings.limits.cores.min(count);
        let threads: Vec<_> = (1..cores).filter_map(|_| thread::start_beside(scope, work).ok()).collect();
        for &piece in &order {
            cut[piece].get_or_init(|| cutter.cut(&partition.roles(piece)));
        }
        let theirs = threads.into_iter().map(|thread| thread.join().ok()?);
        std::iter::once(work()).chain(theirs).collect::<Option<Vec<_>>>()
    });
    cached.finish(context, count);
    let joined = done.and_then(|done| {
        let mut done = Vec::from_iter(done.into_iter().flatten());
        let mut findings = Quota::new(context.settings.rules.most_findings);
        done.sort_by_key(|&(piece, _)| piece);
        let (texts, found): (Vec<_>, Vec<_>) = done.into_iter().map(|(_, piece)| piece).unzip();
        findings.extend(found.into_iter().flatten());
        Some((ptx::join(texts, KEEPER)?, findings.finish()))
    });
    if joined.is_none() {
        context.chose("code generation in one piece", "LLVM has a remark on one of several, or two of them disagree");
    }
    joined
}
