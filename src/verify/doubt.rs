//! What the interpreter notices of a launch, and goes on after. Each bears on what a difference would mean.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DoubtKind {
    /// The IR breaks a promise such as `noalias`, so it is undefined, even if this compilation does not rely on that.
    BrokenPromise,
    /// The same for an alignment that is stated for a variable and is more than the access needs, as clang writes for
    /// CUB. A compiler can only make a misaligned access of that.
    OverstatedAlignment,
    /// An undefined value that may be used decides what happens, so any result may be right.
    UndefinedValue,
    /// The same for a value that only has an error, or that the compiler may choose.
    OpenValue,
    /// Another order of the threads may give other results.
    Order,
}

#[derive(Clone)]
pub(super) struct Doubt {
    pub(super) kind: DoubtKind,
    /// A sentence about the launch.
    pub(super) reason: String,
    /// The instruction of the inputs that was running.
    pub(super) pc: u32,
}

/// The first of each kind.
#[derive(Default)]
pub(super) struct Doubts(Vec<Doubt>);

impl Doubts {
    pub(super) fn note(&mut self, kind: DoubtKind, pc: u32, reason: impl std::fmt::Display) {
        if !self.has(kind) {
            self.0.push(Doubt { kind, reason: reason.to_string(), pc });
        }
    }

    pub(super) fn get(&self, kind: DoubtKind) -> Option<&Doubt> {
        self.0.iter().find(|doubt| doubt.kind == kind)
    }

    pub(super) fn has(&self, kind: DoubtKind) -> bool {
        self.get(kind).is_some()
    }
}
