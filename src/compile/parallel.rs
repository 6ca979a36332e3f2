//! Generating the code of a large module in pieces, on all cores.
//!
//! Each piece is a run of functions. It sees the others as declarations that keep their linkage, and whether their
//! address is taken, since the alignment of their parameters depends on both. It sees every variable that it uses with
//! its initial value. A shared variable that one function uses goes with that function, as the backend moves it there;
//! the first piece has no function, and writes all other variables. The pieces depend on the module alone.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Context;
use super::protocol::Event;
use crate::diagnostic::{Diagnostic, Quota};
use crate::ir::Origins;
use crate::llvm::{Cutter, KEEPER, Llvm, Module, Role, Session};
use crate::ptx;
use crate::settings::Pieces;
use crate::sys::thread;
use crate::target::space;

/// The instructions of a piece. With fewer, starting it costs more than a few hundredths of its time.
const PIECE_SIZE: usize = 3000;
/// Each piece may hold any of the variables, so their number is bounded.
const MOST_PIECES: usize = 64;

/// What becomes of a symbol.
#[derive(Clone, Copy)]
enum Owner {
    /// A function, with whether its address is taken.
    Function(usize, bool),
    /// A variable that the backend moves into its function.
    Local(usize),
    /// A shared variable that it must not move, although a piece may show only one user.
    Shared,
    All,
}

struct Partition {
    owners: Vec<Owner>,
    pieces: usize,
}

/// The PTX of a module, and the findings of the rewrites within the backend.
type Emitted = (Vec<u8>, Vec<Diagnostic>);

/// `None` if the module is not divided, if LLVM has a remark on a piece, or if two pieces disagree. The module is then
/// fit to be compiled whole, but for the names of its local symbols.
pub(super) fn in_pieces(
    llvm: &Llvm,
    context: &Context<'_>,
    module: &mut Module,
    is_final: bool,
    emit: impl Fn(&mut Module, &Origins<'_>) -> Emitted + Sync,
) -> Option<Emitted> {
    let partition = Partition::new(context, module, is_final)?;
    let (mut cutter, count, sources, llvm) = (Cutter::new(module)?, partition.pieces, context.sources, llvm.shared());
    context.chose(format_args!("code generation in {} pieces", count - 1), "the module is large");
    context.send(Event::Divided);
    let (cut, next): (Vec<_>, _) = ((0..count).map(|_| OnceLock::new()).collect(), AtomicUsize::new(0));
    let take_turns = |session: &Session| {
        session.stop_naming_values();
        let origins = Origins::new(sources);
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&piece| piece < count);
        let of_piece = |piece: usize| {
            let (text, findings) = emit(&mut session.read_piece(cut[piece].wait())?, &origins);
            Some((piece, (ptx::Piece::new(text).filter(|_| session.take_remarks().is_empty())?, findings)))
        };
        turns.map(of_piece).collect::<Option<Vec<_>>>()
    };
    let done = std::thread::scope(|scope| {
        let work = || llvm.with_session(take_turns);
        let cores = context.settings.limits.cores.min(count);
        let threads: Vec<_> = (1..cores).filter_map(|_| thread::start_beside(scope, work).ok()).collect();
        for (piece, slot) in cut.iter().enumerate() {
            slot.get_or_init(|| cutter.cut(&partition.roles(piece)));
        }
        let theirs = threads.into_iter().map(|thread| thread.join().ok()?);
        std::iter::once(work()).chain(theirs).collect::<Option<Vec<_>>>()
    });
    let joined = done.and_then(|done| {
        let (mut done, mut findings) =
            (Vec::from_iter(done.into_iter().flatten()), Quota::new(context.settings.rules.most_findings));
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

/// What the backend numbers or gathers across the whole module.
fn obstacle(context: &Context<'_>, module: &Module, is_final: bool) -> Option<&'static str> {
    let has_constructors =
        module.variables().any(|each| matches!(each.name().as_str(), "llvm.global_ctors" | "llvm.global_dtors"));
    let has_variadic = module.functions().any(|each| !each.is_declaration() && each.value_type().signature().2);
    [
        (module.has_debug_info(), "it has debug information"),
        (module.has_assembly(), "it has module assembly"),
        (module.aliases().next().is_some(), "it has aliases"),
        (has_constructors, "it has constructors"),
        (context.settings.codegen.may_tune_passes(), "there are options for LLVM"),
        (!is_final, "a rewrite edits its PTX"),
        (has_variadic, "it defines a variadic function"),
    ]
    .into_iter()
    .find_map(|(holds, why)| holds.then_some(why))
}

impl Partition {
    fn new(context: &Context<'_>, module: &Module, is_final: bool) -> Option<Self> {
        let sizes: Vec<_> =
            module.functions().map(|each| (each, each.instructions().count())).filter(|&(_, size)| size != 0).collect();
        let total: usize = sizes.iter().map(|(_, size)| size).sum();
        // Carrying a function to its piece takes about a tenth of the time of compiling it.
        let beside_largest = total - sizes.iter().map(|&(_, size)| size).max()?;
        let size = match context.settings.codegen.pieces {
            Pieces::IfLarge if total >= 2 * PIECE_SIZE && beside_largest >= total / 5 => PIECE_SIZE,
            Pieces::OfSize(size) => size.get(),
            _ => return None,
        };
        let size = size.max(total.div_ceil(MOST_PIECES));
        if let Some(why) = obstacle(context, module, is_final) {
            context.chose("code generation in one piece", why);
            return None;
        }

        let (mut piece_of, mut pieces, mut room) = (FxHashMap::default(), 1, 0_usize);
        for (function, instructions) in sizes {
            if room == 0 {
                (pieces, room) = (pieces + 1, size);
            }
            room = room.saturating_sub(instructions);
            piece_of.insert(*function, pieces - 1);
        }
        let owners = module.symbols().map(|symbol| match (piece_of.get(&symbol), symbol.as_function()) {
            (Some(&piece), Some(function)) => Owner::Function(piece, symbol.is_local() && function.has_address_taken()),
            (_, None) if symbol.is_local() && symbol.address_space() == space::SHARED => {
                let mut users = symbol.referrers().filter(|each| each.name() != "llvm.used");
                let only = users.next().filter(|&first| users.all(|other| other == first));
                only.and_then(|user| piece_of.get(&user)).map_or(Owner::Shared, |&piece| Owner::Local(piece))
            }
            _ => Owner::All,
        });
        let owners = owners.collect();
        name_locals(module);
        Some(Self { owners, pieces })
    }

    fn roles(&self, piece: usize) -> Vec<Role> {
        let role = |owner: &Owner| match *owner {
            Owner::Function(own, false) if own == piece => Role::Kept,
            Owner::Function(own, true) if own == piece => Role::KeptTaken,
            Owner::Function(_, false) => Role::Declared,
            Owner::Function(_, true) => Role::DeclaredTaken,
            Owner::Local(own) if own == piece => Role::Kept,
            Owner::Shared | Owner::All if piece == 0 => Role::Kept,
            Owner::Shared => Role::Exported,
            Owner::Local(_) | Owner::All => Role::IfUsed,
        };
        self.owners.iter().map(role).collect()
    }
}

/// The backend would name these by what else it sees in the module.
fn name_locals(module: &Module) {
    let mut taken: FxHashSet<_> = module.symbols().map(|each| each.name()).collect();
    for (symbol, number) in module.symbols().zip(1..).filter(|(each, _)| each.is_local()) {
        let old = symbol.name();
        let is_unfit = |each: char| !each.is_ascii_alphanumeric() && !matches!(each, '_' | '$');
        let mut name = if old.is_empty() { format!("__unnamed_{number}") } else { old.replace(is_unfit, "_$_") };
        if name != old {
            while !taken.insert(name.clone()) {
                name.push('$');
            }
            symbol.set_name(&name);
        }
    }
}
