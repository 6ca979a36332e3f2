//! Debug information.

use super::{Module, Value, ffi};
use crate::diagnostic::Position;

impl Value<'_> {
    /// Where the frontend's source has an instruction, a function or a variable, and then the calls that it was inlined
    /// at. It is empty without debug information.
    pub(crate) fn positions(self) -> Vec<Position> {
        let mut bytes = Vec::new();
        // SAFETY: this takes any value.
        unsafe { ffi::ptxgen_positions(self.raw(), ffi::Sink::new(&mut bytes)) };
        let fields: Vec<_> = bytes.split(|&byte| byte == 0).map(String::from_utf8_lossy).collect();
        let position = |[directory, file, line, column]: &[std::borrow::Cow<'_, str>; 4]| {
            let directory = directory.to_string();
            let file = file.to_string();
            Some(Position { directory, file, line: line.parse().ok()?, column: column.parse().ok()? })
        };
        fields.as_chunks().0.iter().filter_map(position).collect()
    }
}

impl Module<'_> {
    /// Whether it has a compile unit.
    pub(crate) fn has_debug_info(&self) -> bool {
        self.inner.get_global_metadata_size("llvm.dbg.cu") != 0
    }

    /// Whether its debug information, if any, is in the format that this LLVM reads.
    pub(crate) fn has_current_debug_version(&self) -> bool {
        self.inner.get_debug_metadata_version() == inkwell::debug_info::debug_metadata_version()
    }

    /// Whether the backend will write DWARF sections for it.
    pub(crate) fn has_debug_sections(&self) -> bool {
        // SAFETY: the module is live.
        unsafe { ffi::ptxgen_has_debug_sections(self.raw()) }
    }

    /// If a compile unit describes variables and types, whether such a one was optimised.
    pub(crate) fn full_debug_info(&self) -> Option<bool> {
        // SAFETY: the module is live.
        let bits = unsafe { ffi::ptxgen_full_debug_info(self.raw()) };
        (bits != 0).then_some(bits & 2 != 0)
    }

    /// Whether the name of a file, a function, a variable or a label in it may have a line break.
    pub(crate) fn has_line_break_in_debug_info(&self) -> bool {
        // SAFETY: the module is live.
        unsafe { ffi::ptxgen_has_line_break(self.raw()) }
    }

    /// Returns whether there was any.
    pub(crate) fn strip_debug_info(&mut self) -> bool {
        self.inner.strip_debug_info()
    }

    /// Leaves what the backend writes as `.file` and `.loc` alone.
    pub(crate) fn keep_only_lines(&mut self) {
        // SAFETY: the module is live, and no handle on a value of it is.
        unsafe { ffi::ptxgen_keep_only_lines(self.raw_mut()) }
    }

    pub(crate) fn merge_compile_units(&self) {
        // SAFETY: the module is live, and only metadata changes.
        unsafe { ffi::ptxgen_merge_units(self.raw()) }
    }

    /// Drops the compile units and variables that describe nothing in the module.
    pub(crate) fn strip_dead_debug_info(&mut self) {
        // SAFETY: as in `keep_only_lines`.
        unsafe { ffi::ptxgen_strip_dead_debug_info(self.raw_mut()) }
    }
}
