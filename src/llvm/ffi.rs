//! Declarations of the functions in the C++ files, and the types that carry text across.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;

use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef, LLVMTypeRef, LLVMValueRef};
use llvm_sys::target::LLVMTargetDataRef;
use llvm_sys::target_machine::LLVMTargetMachineRef;

/// Borrowed bytes, with no final NUL.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    data: *const u8,
    size: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Text<'a> {
    pub(super) fn new(bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        let bytes = bytes.as_ref();
        Self { data: bytes.as_ptr(), size: bytes.len(), borrow: PhantomData }
    }

    pub(super) fn bytes(self) -> &'a [u8] {
        // SAFETY: a Text is made from a slice, or by the shim from a StringRef that outlives the call.
        unsafe { slice(self.data.cast(), self.size) }
    }
}

/// Bytes that LLVM owns. LLVM gives a null pointer for some empty strings.
///
/// # Safety
/// Unless it is null, `data` points to `size` bytes that stay as they are for `'a`.
pub(super) unsafe fn slice<'a>(data: *const c_char, size: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), size) } }
}

/// Copies and frees a string that LLVM made for the caller.
///
/// # Safety
/// `message` comes from a function whose result `LLVMDisposeMessage` frees.
pub(super) unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise; the text is copied before it is freed.
    unsafe {
        let text = std::ffi::CStr::from_ptr(message).to_string_lossy().into_owned();
        llvm_sys::core::LLVMDisposeMessage(message);
        text
    }
}

/// A buffer to which the shim appends.
#[repr(C)]
pub(super) struct Sink<'a> {
    buffer: &'a mut Vec<u8>,
    append: extern "C" fn(&mut Vec<u8>, Text<'_>),
}

impl<'a> Sink<'a> {
    pub(super) fn new(buffer: &'a mut Vec<u8>) -> Self {
        extern "C" fn append(buffer: &mut Vec<u8>, text: Text<'_>) {
            buffer.extend_from_slice(text.bytes());
        }
        Self { buffer, append }
    }
}

/// Runs `call` with a sink, and returns its result with the text that was written.
pub(super) fn with_sink<T>(call: impl FnOnce(Sink<'_>) -> T) -> (T, String) {
    let mut buffer = Vec::new();
    let result = call(Sink::new(&mut buffer));
    (result, String::from_utf8_lossy(buffer.trim_ascii_end()).into_owned())
}

#[repr(C)]
pub(super) struct LayoutChooser {
    pub(super) state: *mut c_void,
    pub(super) choose: unsafe extern "C" fn(*mut c_void, Text<'_>, Text<'_>) -> Text<'static>,
}

#[repr(C)]
pub(super) struct Hook {
    pub(super) state: *mut c_void,
    pub(super) call: unsafe extern "C" fn(*mut c_void, LLVMValueRef, super::Pass) -> bool,
}

#[expect(improper_ctypes, reason = "the shim passes a Sink's buffer back without looking inside")]
unsafe extern "C" {
    pub(super) fn ptxgen_construct();
    pub(super) fn ptxgen_set_options(count: c_int, arguments: *const *const c_char, error: Sink<'_>) -> bool;
    pub(super) fn ptxgen_set_option(name: Text<'_>, value: Text<'_>) -> bool;
    pub(super) fn ptxgen_reset_option(name: Text<'_>);
    pub(super) fn ptxgen_parse_text(
        context: LLVMContextRef,
        text: Text<'_>,
        name: Text<'_>,
        chooser: LayoutChooser,
        positions: *mut c_void,
        error_offset: &mut usize,
        error: Sink<'_>,
    ) -> LLVMModuleRef;
    pub(super) fn ptxgen_parse_bitcode(
        context: LLVMContextRef,
        bytes: Text<'_>,
        name: Text<'_>,
        prefix: Text<'_>,
        chooser: LayoutChooser,
        error: Sink<'_>,
    ) -> LLVMModuleRef;
    pub(super) safe fn ptxgen_bitcode_producer(bytes: Text<'_>, out: Sink<'_>);
    pub(super) fn ptxgen_free_type_name(context: LLVMContextRef, name: Text<'_>);
    pub(super) fn ptxgen_open_library(
        context: LLVMContextRef,
        path: Text<'_>,
        chooser: LayoutChooser,
        error: Sink<'_>,
    ) -> LLVMModuleRef;
    pub(super) fn ptxgen_emit(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        pipeline: super::Pipeline,
        hook: Hook,
        out: Sink<'_>,
    );
    pub(super) fn ptxgen_name_allocas(module: LLVMModuleRef);
    pub(super) fn ptxgen_expand_unselectable(machine: LLVMTargetMachineRef, any: LLVMValueRef);
    pub(super) fn ptxgen_optimise(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        level: u8,
        vectorises_loops: bool,
        hook: Hook,
    );
    pub(super) fn ptxgen_cutter_create(module: LLVMModuleRef, count: usize) -> *mut c_void;
    pub(super) fn ptxgen_cutter_dispose(cutter: *mut c_void);
    pub(super) fn ptxgen_write_piece(cutter: *mut c_void, roles: *const u8, bitcode: Sink<'_>, piece_roles: Sink<'_>);
    pub(super) fn ptxgen_read_piece(
        context: LLVMContextRef,
        bitcode: Text<'_>,
        piece_roles: Text<'_>,
        keeper: Text<'_>,
    ) -> LLVMModuleRef;
    pub(super) fn ptxgen_has_address_taken(function: LLVMValueRef) -> bool;
    pub(super) safe fn ptxgen_backend_layout(triple: Text<'_>, has_short_pointers: bool, out: Sink<'_>);
    pub(super) safe fn ptxgen_default_layout(triple: Text<'_>, out: Sink<'_>);
    pub(super) safe fn ptxgen_print_reports();
    pub(super) fn ptxgen_delete_symbols(module: LLVMModuleRef, symbols: *const LLVMValueRef, count: usize);
    pub(super) safe fn ptxgen_positions_create() -> *mut c_void;
    pub(super) fn ptxgen_positions_dispose(positions: *mut c_void);
    pub(super) fn ptxgen_position_of(positions: *mut c_void, instruction: LLVMValueRef, out: &mut [c_uint; 4]) -> bool;
    pub(super) fn ptxgen_link(destination: LLVMModuleRef, sources: *const LLVMModuleRef, count: usize);
    pub(super) fn ptxgen_link_library(destination: LLVMModuleRef, library: LLVMModuleRef);
    pub(super) fn ptxgen_verify_module(module: LLVMModuleRef, broken_debug_info: &mut bool, error: Sink<'_>) -> bool;
    pub(super) fn ptxgen_verify_function(function: LLVMValueRef, error: Sink<'_>) -> bool;
    pub(super) fn ptxgen_find_printed(function: LLVMValueRef, text: Text<'_>) -> LLVMValueRef;
    pub(super) fn ptxgen_has_debug_sections(module: LLVMModuleRef) -> bool;
    pub(super) safe fn ptxgen_parse_layout(text: Text<'_>, error: Sink<'_>) -> LLVMTargetDataRef;
    pub(super) fn ptxgen_has_fixed_size(ty: LLVMTypeRef) -> bool;
    pub(super) fn ptxgen_set_function_attributes(module: LLVMModuleRef);
    pub(super) fn ptxgen_set_target_options(machine: LLVMTargetMachineRef, fusion: u8);
    pub(super) fn ptxgen_list_definitions(bytes: Text<'_>, finds_old_kernels: bool, out: Sink<'_>) -> bool;
    pub(super) fn ptxgen_positions(value: LLVMValueRef, out: Sink<'_>);
    pub(super) fn ptxgen_divergent_barriers(function: LLVMValueRef, out: Sink<'_>);
    pub(super) fn ptxgen_full_debug_info(module: LLVMModuleRef) -> u8;
    pub(super) fn ptxgen_has_line_break(module: LLVMModuleRef) -> bool;
    pub(super) fn ptxgen_keep_only_lines(module: LLVMModuleRef);
    pub(super) fn ptxgen_merge_units(module: LLVMModuleRef);
    pub(super) fn ptxgen_strip_dead_debug_info(module: LLVMModuleRef);
    pub(super) fn ptxgen_forbid_contraction(module: LLVMModuleRef);
}

#[expect(improper_ctypes, reason = "the shim passes a Sink's buffer back without looking inside")]
unsafe extern "C" {
    pub(super) fn ptxgen_define(
        module: LLVMModuleRef,
        text: Text<'_>,
        names: Text<'_>,
        types: *const LLVMTypeRef,
        error: Sink<'_>,
    ) -> LLVMValueRef;
    pub(super) fn ptxgen_parse_type(module: LLVMModuleRef, text: Text<'_>) -> LLVMTypeRef;
    pub(super) fn ptxgen_declare(module: LLVMModuleRef, name: Text<'_>, ty: LLVMTypeRef) -> LLVMValueRef;
    pub(super) fn ptxgen_inline(
        function: LLVMValueRef,
        arguments: *const LLVMValueRef,
        before: LLVMValueRef,
    ) -> LLVMValueRef;
    pub(super) fn ptxgen_begin_replacement(old: LLVMValueRef, with: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn ptxgen_finish_replacement(old: LLVMValueRef, holder: LLVMValueRef);
    pub(super) fn ptxgen_abandon_replacement(holder: LLVMValueRef);
    pub(super) fn ptxgen_detach(value: LLVMValueRef);
    pub(super) fn ptxgen_is_removed(value: LLVMValueRef) -> bool;
    pub(super) fn ptxgen_copy_function(function: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn ptxgen_drop_body(function: LLVMValueRef);
    pub(super) fn ptxgen_make_body_unreachable(function: LLVMValueRef);
    pub(super) fn ptxgen_debug_names(function: LLVMValueRef, out: Sink<'_>);
    pub(super) fn ptxgen_strip_offset(module: LLVMModuleRef, pointer: LLVMValueRef, offset: &mut i64) -> LLVMValueRef;
    pub(super) fn ptxgen_next_in_walk(instruction: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn ptxgen_only_predecessor(instruction: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn ptxgen_argument_index(value: LLVMValueRef) -> c_int;
    pub(super) fn ptxgen_retype_function(function: LLVMValueRef, ty: LLVMTypeRef, changed: *const bool)
    -> LLVMValueRef;
    pub(super) fn ptxgen_retype_call(
        call: LLVMValueRef,
        ty: LLVMTypeRef,
        arguments: *const LLVMValueRef,
        count: usize,
        changed: *const bool,
    ) -> LLVMValueRef;
    pub(super) fn ptxgen_retype_variable(variable: LLVMValueRef, ty: LLVMTypeRef) -> LLVMValueRef;
    pub(super) fn ptxgen_make_plain(atomic: LLVMValueRef);
    pub(super) fn ptxgen_split_on_local(atomic: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn ptxgen_make_generic(cast: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn ptxgen_expand_constant_users(constant: LLVMValueRef);
    pub(super) fn ptxgen_outline(instruction: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn ptxgen_call_outlined(instruction: LLVMValueRef, function: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn ptxgen_drop_flags(instruction: LLVMValueRef);
    pub(super) fn ptxgen_scope_name(atomic: LLVMValueRef) -> Text<'static>;
    pub(super) fn ptxgen_fold(module: LLVMModuleRef, constant: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn ptxgen_constant_offset(module: LLVMModuleRef, address: LLVMValueRef, offset: &mut i64) -> bool;
    pub(super) fn ptxgen_constant_bytes(constant: LLVMValueRef, out: Sink<'_>) -> bool;
    pub(super) fn ptxgen_is_scalable(ty: LLVMTypeRef) -> bool;
    pub(super) fn ptxgen_is_target_intrinsic(function: LLVMValueRef) -> bool;
    pub(super) safe fn ptxgen_list_intrinsics(out: Sink<'_>);
    pub(super) fn ptxgen_number(module: LLVMModuleRef, values: *const LLVMValueRef, count: usize);
}

#[expect(improper_ctypes, reason = "the shim passes a Sink's buffer back without looking inside")]
unsafe extern "C" {
    pub(super) fn ptxgen_evolution_create(function: LLVMValueRef) -> *mut c_void;
    pub(super) fn ptxgen_evolution_dispose(state: *mut c_void);
    pub(super) fn ptxgen_evolution_distance(
        state: *mut c_void,
        from: LLVMValueRef,
        to: LLVMValueRef,
        distance: &mut i64,
    ) -> bool;
    pub(super) fn ptxgen_operation_name(value: LLVMValueRef, out: Sink<'_>);
    pub(super) fn ptxgen_flags(value: LLVMValueRef) -> u32;
    pub(super) fn ptxgen_value_attributes(value: LLVMValueRef, argument: i32) -> super::ValueAttributes;
    pub(super) fn ptxgen_ranges(value: LLVMValueRef, argument: i32, out: Sink<'_>);
    pub(super) fn ptxgen_memory_effects(function: LLVMValueRef) -> u32;
    pub(super) fn ptxgen_type_tag(instruction: LLVMValueRef) -> usize;
    pub(super) fn ptxgen_have_disjoint_types(one: LLVMValueRef, other: LLVMValueRef) -> bool;
    pub(super) fn ptxgen_alias_scopes(instruction: LLVMValueRef, of_noalias: bool, out: Sink<'_>);
    pub(super) fn ptxgen_excluded_spaces(instruction: LLVMValueRef, out: Sink<'_>);
    pub(super) fn ptxgen_bundles(call: LLVMValueRef, out: Sink<'_>);
    pub(super) fn ptxgen_immediates(module: LLVMModuleRef, value: LLVMValueRef, out: Sink<'_>);
    pub(super) fn ptxgen_neighbours(instruction: LLVMValueRef, out: Sink<'_>);
    pub(super) fn ptxgen_cases(instruction: LLVMValueRef, out: Sink<'_>);
    pub(super) fn ptxgen_stride(address: LLVMValueRef, operand: c_uint) -> u64;
    pub(super) fn ptxgen_underlying_objects(pointer: LLVMValueRef, out: Sink<'_>);
    pub(super) fn ptxgen_significant_bits(module: LLVMModuleRef, value: LLVMValueRef) -> c_uint;
    pub(super) fn ptxgen_is_non_negative(module: LLVMModuleRef, value: LLVMValueRef) -> bool;
    pub(super) fn ptxgen_may_be_nan(user: LLVMValueRef, value: LLVMValueRef) -> bool;
    pub(super) fn ptxgen_may_be_subnormal(user: LLVMValueRef, value: LLVMValueRef) -> bool;
    pub(super) fn ptxgen_follows_test_for_local(instruction: LLVMValueRef, address: LLVMValueRef) -> bool;
    pub(super) fn ptxgen_is_in_cycle(instruction: LLVMValueRef) -> bool;
    pub(super) fn ptxgen_select_extreme(select: LLVMValueRef) -> c_int;
    pub(super) fn ptxgen_units_with_name_tables(module: LLVMModuleRef) -> usize;
}
