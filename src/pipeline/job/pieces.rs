//! Generating the code of a large module in pieces, on all cores.
//!
//! Each piece is a run of functions. It sees the others as declarations that keep their linkage, and whether their
//! address is taken, since the alignment of their parameters depends on both. It sees every variable that it uses with
//! its initial value. A shared variable that one function uses goes with that function, as the backend moves it there;
//! the first piece has no function, and writes all other variables. The pieces depend on the module alone.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use super::target::Header;
use super::{Context, Event, Stop, Target, machine, mend};
use crate::diagnostic::Diagnostic;
use crate::lint::MOST_FINDINGS;
use crate::llvm::{Cutter, KEEPER, Module, Role, Session};
use crate::origin::Origins;
use crate::os::start_beside;
use crate::ptx;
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

pub(super) struct Plan {
    owners: Vec<Owner>,
    pieces: usize,
}

/// What the backend numbers or gathers across the whole module.
pub(super) fn obstacle(context: &Context<'_, '_>, module: &Module) -> Option<&'static str> {
    let has_constructors =
        module.variables().any(|each| matches!(each.name().as_str(), "llvm.global_ctors" | "llvm.global_dtors"));
    [
        (module.has_debug_info(), "it has debug information"),
        (module.has_assembly(), "it has module assembly"),
        (module.aliases().next().is_some(), "it has aliases"),
        (has_constructors, "it has constructors"),
        (!context.options.llvm_arguments.is_empty(), "there are options for LLVM"),
    ]
    .into_iter()
    .find_map(|(holds, why)| holds.then_some(why))
}

impl Plan {
    /// `has_edits` says that rewrites have work left to do on the PTX. The module's local symbols may get other names.
    pub(super) fn new(context: &Context<'_, '_>, module: &Module, has_edits: bool) -> Option<Self> {
        let sizes: Vec<_> =
            module.functions().map(|each| (each, each.instructions().count())).filter(|&(_, size)| size != 0).collect();
        let total: usize = sizes.iter().map(|(_, size)| size).sum();
        let forced = context.options.piece_size;
        let size = forced.map_or(PIECE_SIZE, usize::from).max(total.div_ceil(MOST_PIECES));
        // Carrying a function to its piece takes about a tenth of the time of compiling it.
        let beside_largest = total - sizes.iter().map(|&(_, size)| size).max()?;
        if forced.is_none() && (total < 2 * size || beside_largest < total / 5) {
            return None;
        }
        let is_variadic = || {
            sizes.iter().any(|(each, _)| each.value_type().signature().2).then_some("it defines a variadic function")
        };
        if let Some(why) =
            obstacle(context, module).or(has_edits.then_some("a rewrite edits its PTX")).or_else(is_variadic)
        {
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

    /// Whatever goes wrong, the caller asks again for the module whole.
    pub(super) fn emit(
        &self,
        context: &Context<'_, '_>,
        module: &mut Module,
        header: &Header,
        target: Target,
    ) -> Result<(Vec<u8>, Vec<Diagnostic>), Stop> {
        context.chose(format_args!("code generation in {} pieces", self.pieces - 1), "the module is large");
        context.progress.report(Event::Split);
        let (options, mut cutter) = (context.options, Cutter::new(module).ok_or(Stop::Rejected)?);
        let (cut, next): (Vec<_>, _) = ((0..self.pieces).map(|_| OnceLock::new()).collect(), AtomicUsize::new(0));
        let sources = context.sources;
        let work = || {
            let (session, origins) = (Session::for_this_thread(), Origins::new(sources));
            session.stop_naming_values();
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|&piece| piece < self.pieces);
            let emit = |piece: usize| {
                let (machine, mut module) = (machine(options, header, target), session.read_piece(cut[piece].wait())?);
                let (text, findings) =
                    mend::emit(machine.prepared_for_piece(), &mut module, (&origins, options, target.gpu));
                Some((piece, (ptx::Piece::new(text).filter(|_| session.take_messages().is_empty())?, findings)))
            };
            turns.map(emit).collect::<Option<Vec<_>>>()
        };
        let done = std::thread::scope(|scope| {
            let threads: Vec<_> =
                (1..context.options.cores().min(self.pieces)).filter_map(|_| start_beside(scope, work).ok()).collect();
            for (piece, slot) in cut.iter().enumerate() {
                slot.get_or_init(|| cutter.cut(&self.roles(piece)));
            }
            std::iter::once(work())
                .chain(threads.into_iter().map(|thread| thread.join().ok()?))
                .collect::<Option<Vec<_>>>()
        });
        let mut done: Vec<_> = done.ok_or(Stop::Rejected)?.into_iter().flatten().collect();
        done.sort_by_key(|&(piece, _)| piece);
        let (texts, findings): (Vec<_>, Vec<_>) = done.into_iter().map(|(_, piece)| piece).unzip();
        let findings = findings.into_iter().flatten().take(MOST_FINDINGS).collect();
        Ok((ptx::join_pieces(texts, KEEPER).ok_or(Stop::Rejected)?, findings))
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
