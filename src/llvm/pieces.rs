//! Carrying a piece of a module into another context.

use std::ffi::c_void;
use std::marker::PhantomData;

use super::ffi::{self, Sink, Text};
use super::{Module, Session};

/// The variable that takes the addresses of functions in a piece.
pub(crate) const KEEPER: &str = "__ptxgen_taken";

/// What becomes of a symbol in a piece of a module. `Taken` keeps a function's address taken.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Role {
    Kept,
    KeptTaken,
    /// These two are for functions alone.
    Declared,
    DeclaredTaken,
    IfUsed,
    /// As `IfUsed`, with external linkage.
    Exported,
}

/// The symbols that a piece keeps and those that they refer to, in a form that any thread can read.
#[derive(Default)]
pub(crate) struct Piece {
    bitcode: Vec<u8>,
    roles: Vec<u8>,
}

impl Piece {
    /// All that it consists of.
    pub(crate) fn contents(&self) -> [&[u8]; 2] {
        [&self.bitcode, &self.roles]
    }
}

/// Cuts pieces from a module, which is as it was once this is dropped.
pub(crate) struct Cutter<'m> {
    raw: *mut c_void,
    symbols: usize,
    module: PhantomData<&'m mut ()>,
}

impl<'m> Cutter<'m> {
    /// `None` if the module has aliases.
    pub(crate) fn new(module: &'m mut Module) -> Option<Self> {
        let symbols = module.symbols().count();
        // SAFETY: the module outlives the cutter, and nothing else changes it meanwhile.
        let raw = unsafe { ffi::ptxgen_cutter_create(module.raw_mut(), symbols) };
        (!raw.is_null()).then(|| Self { raw, symbols, module: PhantomData })
    }

    /// `roles` has one for each symbol, in the order that [`Module::symbols`] had at first.
    pub(crate) fn cut(&mut self, roles: &[Role]) -> Piece {
        assert_eq!(roles.len(), self.symbols, "each symbol has a role");
        let mut piece = Piece::default();
        let bitcode = Sink::new(&mut piece.bitcode);
        let piece_roles = Sink::new(&mut piece.roles);
        // SAFETY: a role is a byte, and there are as many as the shim reads.
        unsafe { ffi::ptxgen_write_piece(self.raw, roles.as_ptr().cast(), bitcode, piece_roles) };
        piece
    }
}

impl Drop for Cutter<'_> {
    fn drop(&mut self) {
        // SAFETY: this is its one owner.
        unsafe { ffi::ptxgen_cutter_dispose(self.raw) }
    }
}

impl Session {
    /// The module is good only for the backend.
    pub(crate) fn read_piece(&self, piece: &Piece) -> Option<Module<'_>> {
        let bitcode = Text::new(&piece.bitcode);
        let roles = Text::new(&piece.roles);
        let keeper = Text::new(KEEPER);
        // SAFETY: the shim checks the number of roles. It returns null or a new module that has been read whole.
        unsafe { Module::own(ffi::ptxgen_read_piece(self.context.raw(), bitcode, roles, keeper)) }
    }
}
