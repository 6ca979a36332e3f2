//! The NVPTX backend, set up for one GPU and PTX version.

use std::ffi::c_void;

use inkwell::OptimizationLevel;
use inkwell::targets::{CodeModel, RelocMode, Target, TargetMachine, TargetTriple};
use llvm_sys::prelude::LLVMValueRef;

use super::{Function, Module, Opcode, TypeKind, ffi};
use crate::target::{Gpu, PtxVersion};

/// It is good for one module, since it numbers the calls that it has seen.
pub(crate) struct Machine {
    inner: TargetMachine,
}

/// How the backend's passes are run. The code is the same under each.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Schedule {
    AsInLlc,
    /// Without those that do nothing on NVPTX.
    Lean,
    /// Also a few at a time over all functions, whose machine code is then in memory all at once.
    InStages,
}

/// Which passes the backend runs.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Pipeline {
    pub(crate) schedule: Schedule,
    /// Whether the text is to have the lines that [`take_frames`](crate::ptx::take_frames) reads.
    pub(crate) describes_stack: bool,
    /// Whether `strength.cpp` and `reassociate.cpp` take the place of LLVM's passes for the same jobs.
    pub(crate) has_own_straight_line_passes: bool,
}

/// A pass before which each function goes to a [`Hook`].
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Pass {
    InferAddressSpaces,
    SeparateConstOffset,
    LoadStoreVectoriser,
    /// It comes after all that optimise IR. Only before this one may blocks be added.
    LowerAggregateCopies,
    /// Whichever pass of the optimiser follows an SROA that has changed the function. The others are the backend's.
    AfterSroa,
}

/// Returns whether it has changed the function. It may add declarations, and must leave other functions alone.
pub(crate) type Hook<'h> = &'h mut dyn for<'m> FnMut(&'m Module<'m>, Function<'m>, Pass) -> bool;

impl Machine {
    /// `triple` is an NVPTX one, and `level` goes from 0 to 3. `fuses` overrides `-fp-contract`.
    pub(crate) fn new(triple: &str, gpu: Gpu, version: PtxVersion, level: u8, fuses: Option<bool>) -> Self {
        let triple = TargetTriple::create(triple);
        let level = match level {
            0 => OptimizationLevel::None,
            1 => OptimizationLevel::Less,
            2 => OptimizationLevel::Default,
            _ => OptimizationLevel::Aggressive,
        };
        let cpu = gpu.to_string();
        let features = format!("+{}", version.feature());
        let inner = Target::from_triple(&triple)
            .ok()
            .and_then(|target| {
                target.create_target_machine(&triple, &cpu, &features, level, RelocMode::Default, CodeModel::Default)
            })
            .expect("the triple was checked to be an NVPTX one");
        // SAFETY: the machine is live, and no other thread has it.
        unsafe { ffi::ptxgen_set_target_options(inner.as_mut_ptr(), fuses.map_or(0, |fuses| 1 + u8::from(fuses))) };
        Self { inner }
    }

    /// The data layout that the backend works by, whatever a module says.
    pub(crate) fn layout_text(triple: &str, has_short_pointers: bool) -> String {
        ffi::with_sink(|sink| ffi::ptxgen_backend_layout(ffi::Text::new(triple), has_short_pointers, sink)).1
    }

    /// Runs the optimiser as clang does at that level.
    pub(crate) fn optimise(&self, module: &mut Module, level: u8, hook: Hook<'_>) {
        assert!(level <= 3, "there are four levels");
        // NVPTX's 32-bit vectors can hold only lanes of 8 or 16 bits. The vectoriser would find that out only after
        // analysing each loop.
        let vectorises_loops = level >= 2 && has_narrow_values(module);
        let raw = module.raw_mut();
        // SAFETY: both are live, and no handle on a value of the module is.
        with_hook(module, hook, |hook| unsafe {
            ffi::ptxgen_optimise(self.inner.as_mut_ptr(), raw, level, vectorises_loops, hook);
        });
    }

    pub(crate) fn write_no_comments(&self) {
        self.inner.set_asm_verbosity(false);
    }

    /// Has the legaliser expand the operations that the backend calls legal and has no instruction for.
    pub(crate) fn expand_unselectable(&self, module: &Module) {
        if let Some(any) = module.functions().next() {
            // SAFETY: both are live, and no other thread has this machine.
            unsafe { ffi::ptxgen_expand_unselectable(self.inner.as_mut_ptr(), any.raw()) }
        }
    }

    /// Generates PTX, and leaves the module changed. Errors are among the session's remarks.
    pub(crate) fn emit(self, module: &mut Module, pipeline: Pipeline, hook: Hook<'_>) -> Vec<u8> {
        let mut text = Vec::new();
        let raw = module.raw_mut();
        // SAFETY: as in `optimise`.
        with_hook(module, hook, |hook| unsafe {
            let out = ffi::Sink::new(&mut text);
            ffi::ptxgen_emit(self.inner.as_mut_ptr(), raw, pipeline, hook, out);
        });
        text
    }
}

impl Module<'_> {
    /// Has each `alloca` keep its present name until [`Machine::emit`] describes the stack.
    pub(crate) fn name_allocas(&mut self) {
        // SAFETY: the module is live, and only metadata is added.
        unsafe { ffi::ptxgen_name_allocas(self.raw_mut()) }
    }
}

/// Gives `run` the hook as C++ calls it, for passes on this module.
fn with_hook(module: &Module, hook: Hook<'_>, run: impl FnOnce(ffi::Hook)) {
    /// # Safety
    /// `state` is the pair below, and `function` is in its module.
    unsafe extern "C" fn call(state: *mut c_void, function: LLVMValueRef, pass: Pass) -> bool {
        // SAFETY: the caller's promise. No pass runs during the call, and no handle outlives it.
        let ((module, hook), function) =
            unsafe { (&mut *state.cast::<(&Module, Hook<'_>)>(), Function::new(function)) };
        let has_changed = hook(module, function, pass);
        assert!(module.replacements.is_empty(), "no symbol is replaced while passes run");
        has_changed
    }
    let mut state = (module, hook);
    run(ffi::Hook { state: (&raw mut state).cast(), call });
}

/// Whether data is loaded, stored or carried round a loop that is narrower than 32 bits, or could become so.
fn has_narrow_values(module: &Module) -> bool {
    let layout = module.layout();
    module.functions().flat_map(|function| function.instructions()).any(|instruction| {
        let ty = match instruction.opcode() {
            Opcode::LLVMPHI if instruction.ty().integer_bits() == Some(1) => return false,
            Opcode::LLVMLoad | Opcode::LLVMPHI => instruction.ty(),
            Opcode::LLVMStore => instruction.operand(0).ty(),
            _ => return false,
        };
        !ty.has_fixed_size() || layout.size(ty) < 4 || matches!(ty.kind(), TypeKind::Struct | TypeKind::Array(..))
    })
}
