//! Reading text and bitcode into modules.

use std::ffi::c_void;
use std::path::Path;

use super::ffi::{self, LayoutChooser, Text};
use super::{Instruction, Module, Session};

/// What wrote the bitcode, such as `LLVM22.1.8`. It is empty if that does not say.
pub(crate) fn bitcode_producer(bytes: &[u8]) -> String {
    ffi::with_sink(|sink| ffi::ptxgen_bitcode_producer(Text::new(bytes), sink)).1
}

/// In a module that was read from bitcode, this comes before the name of each of NVVM's atomic intrinsics.
pub(crate) const NO_UPGRADE_PREFIX: &str = "ptxgen.";

/// A symbol that a module offers to others.
pub(crate) struct Definition {
    pub(crate) name: Vec<u8>,
    pub(crate) is_kernel: bool,
}

/// Given the triple and the data layout that a module states, the layout to read it under.
/// The reader needs it, since it fills in the alignments that the module leaves out.
pub(crate) type ChooseLayout<'a> = &'a mut dyn FnMut(&str, &str) -> String;

fn with_chooser<T>(choose: ChooseLayout<'_>, call: impl FnOnce(LayoutChooser) -> T) -> T {
    struct State<'a> {
        choose: ChooseLayout<'a>,
        chosen: String,
    }
    unsafe extern "C" fn answer(state: *mut c_void, triple: Text<'_>, layout: Text<'_>) -> Text<'static> {
        // SAFETY: `state` is the local below, and the shim copies the answer before it asks again.
        let State { choose, chosen } = unsafe { &mut *state.cast::<State<'static>>() };
        *chosen = choose(&String::from_utf8_lossy(triple.bytes()), &String::from_utf8_lossy(layout.bytes()));
        Text::new(chosen)
    }
    let mut state = State { choose, chosen: String::new() };
    call(LayoutChooser { state: (&raw mut state).cast(), choose: answer })
}

/// Where the parser found each instruction of one text. It knows them by address, so it says
/// nothing true of an instruction that took the place of a freed one.
pub(crate) struct Positions(*mut c_void);

impl Positions {
    /// The line and column of the start and of the end, counted from 0.
    pub(crate) fn of(&self, instruction: Instruction<'_>) -> Option<[(usize, usize); 2]> {
        let mut out = [0; 4];
        // SAFETY: the table is live, and the instruction is only a key in it.
        let found = unsafe { ffi::ptxgen_position_of(self.0, instruction.raw_unchecked(), &mut out) };
        let [start_line, start_column, end_line, end_column] = out.map(|number| number as usize);
        found.then_some([(start_line, start_column), (end_line, end_column)])
    }
}

impl Drop for Positions {
    fn drop(&mut self) {
        // SAFETY: this is the table's one owner.
        unsafe { ffi::ptxgen_positions_dispose(self.0) }
    }
}

impl Session {
    /// Parses IR text. An error comes with its offset.
    pub(crate) fn parse_text(
        &self,
        name: &str,
        text: &[u8],
        choose: ChooseLayout<'_>,
    ) -> Result<(Module<'_>, Positions), (usize, String)> {
        let positions = Positions(ffi::ptxgen_positions_create());
        let text = Text::new(text);
        let name = Text::new(name);
        let mut offset = 0;
        let (raw, error) = with_chooser(choose, |chooser| {
            // SAFETY: all that the arguments point to outlives the call.
            ffi::with_sink(|sink| unsafe {
                ffi::ptxgen_parse_text(self.context.raw(), text, name, chooser, positions.0, &mut offset, sink)
            })
        });
        // SAFETY: the shim returns null or a new module of this context.
        unsafe { Module::own(raw) }.map(|module| (module, positions)).ok_or((offset, error))
    }

    /// Takes its name from a struct that a failed parse has left.
    pub(crate) fn free_type_name(&self, name: &[u8]) {
        // SAFETY: the context is live.
        unsafe { ffi::ptxgen_free_type_name(self.context.raw(), Text::new(name)) }
    }

    pub(crate) fn parse_bitcode(
        &self,
        name: &str,
        bytes: &[u8],
        choose: ChooseLayout<'_>,
    ) -> Result<Module<'_>, String> {
        let bytes = Text::new(bytes);
        let name = Text::new(name);
        let prefix = Text::new(NO_UPGRADE_PREFIX);
        let (raw, error) = with_chooser(choose, |chooser| {
            // SAFETY: all that the arguments point to outlives the call.
            ffi::with_sink(|sink| unsafe {
                ffi::ptxgen_parse_bitcode(self.context.raw(), bytes, name, prefix, chooser, sink)
            })
        });
        // SAFETY: the shim returns null or a new module of this context.
        unsafe { Module::own(raw) }.ok_or(error)
    }

    /// What bitcode defines, without reading its functions. `None` if it cannot be read. Finding the kernels that are
    /// marked in the old way takes longer.
    pub(crate) fn definitions(&self, bytes: &[u8], finds_old_kernels: bool) -> Option<Vec<Definition>> {
        let mut list = Vec::new();
        // SAFETY: a session shows that LLVM is set up. The shim reads into a context of its own.
        unsafe { ffi::ptxgen_list_definitions(Text::new(bytes), finds_old_kernels, ffi::Sink::new(&mut list)) }
            .then_some(())?;
        let lines = list.split(|&byte| byte == 0).filter_map(|line| line.split_at_checked(2));
        Some(lines.map(|(kind, name)| Definition { name: name.to_vec(), is_kernel: kind == b"K " }).collect())
    }

    /// Opens a bitcode file under the given data layout. The module is good only for [`Module::link_library`].
    pub(crate) fn open_library(&self, path: &Path, layout: &str) -> Result<Module<'_>, String> {
        let path = Text::new(path.as_os_str().as_encoded_bytes());
        let (raw, error) = with_chooser(&mut |_, _| layout.to_owned(), |chooser| {
            // SAFETY: all that the arguments point to outlives the call.
            ffi::with_sink(|sink| unsafe { ffi::ptxgen_open_library(self.context.raw(), path, chooser, sink) })
        });
        // SAFETY: the shim returns null or a new module of this context.
        unsafe { Module::own(raw) }.ok_or(error)
    }
}
