//! What each instruction means. A file has one family, and decodes it into operations that hold its semantics.
//!
//! They follow the PTX ISA, and where that leaves a choice, the least forgiving one. The few facts about what NVIDIA's
//! hardware does beyond the ISA come from the project `vosen/ptx_tests`.

/// Evaluates the expression with `$T` as the Rust type of an integer of 16 to 64 bits.
macro_rules! with_integer {
    ($ty:expr, $T:ident => $body:expr) => {
        with_integer!($ty, $T => $body; (16, false) u16, (16, true) i16, (32, false) u32, (32, true) i32, (64, false) u64, (64, true) i64)
    };
    ($ty:expr, $T:ident => $body:expr; $($pattern:tt $rust:ty),*) => {
        match ($ty.bits, $ty.is_signed()) {
            $($pattern => {
                type $T = $rust;
                $body
            })*
            _ => odd(),
        }
    };
}

/// The same where the low bits of the result depend on neither the sign nor the higher bits.
macro_rules! with_bits {
    ($ty:expr, $T:ident => $body:expr) => {
        with_integer!($ty, $T => $body; (..=32, _) u32, (64, _) u64)
    };
}

mod asynchronous;
mod atomic;
mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod fragment;
mod integer;
mod matrix;
mod mbarrier;
mod memory;
mod mma;
mod moves;
mod pointer;
mod printf;
mod runtime;
mod special;
mod video;
mod warp;

use super::{Decoded, Decoder, Unsupported, odd};

/// The opcodes, and the starts of the modifiers, of the instructions that are valid and that are not executed.
/// `docs/rules/running.md` shows the same list.
pub(in crate::machine) const WAITING: &[&str] = &[
    // Textures and surfaces.
    "tex",
    "tld4",
    "txq",
    "istypep",
    "suld",
    "sust",
    "sured",
    "suq",
    // Tensor cores after sm_89, and tensor copies.
    "wgmma",
    "tcgen05",
    "spcompress",
    "spdecompress",
    ".kind",
    ".m8n16",
    ".m16n16",
    ".m16n8",
    "tensormap",
    ".tensor",
    ".oob",
    // The memory of several GPUs.
    "multimem",
    "fabric",
    // Stochastic rounding, and what came with PTX 9.1 and later for scaled formats, copies and mbarriers.
    ".rs",
    ".pzo",
    ".scaled",
    ".s2f6x2",
    ".ue5m3x2",
    ".e2m1p4x4",
    ".ue8m0x4",
    ".2pi",
    ".ignore_oob",
    ".mbarrier::report",
    ".multicast::cluster::32b",
    ".layout::v1",
    ".check_layout",
    ".phase_type",
];

/// The entry of [`WAITING`] that an instruction falls under, by its opcode and modifiers.
pub(in crate::machine) fn waits<'w>(mut words: impl Iterator<Item = &'w str>) -> Option<&'static str> {
    let covers = |entry: &str, word: &str| {
        word.strip_prefix(entry).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
    };
    words.find_map(|word| WAITING.iter().copied().find(|entry| covers(entry, word)))
}

impl Decoder<'_, '_> {
    pub(super) fn translate(&mut self) -> Decoded {
        let opcode = self.mnemonic.opcode;
        let with = |modifier| Unsupported(format!("`{opcode}` with `{modifier}`"));
        if let Some(entry) = waits(std::iter::once(opcode).chain(self.mnemonic.words())) {
            return Err(if entry == opcode { Unsupported(format!("`{opcode}`")) } else { with(entry) });
        }
        self.dispatch(opcode)?;
        self.mnemonic.unknown().map_or(Ok(()), |modifier| Err(with(modifier)))
    }

    fn dispatch(&mut self, opcode: &str) -> Decoded {
        let is_float = self.mnemonic.types.first().is_some_and(|ty| ty.format().is_some());
        match opcode {
            "add" | "sub" | "mul" | "mad" | "fma" | "div" | "rcp" | "sqrt" if is_float => self.float_arithmetic(),
            "abs" | "neg" | "copysign" if is_float => self.float_sign(),
            "min" | "max" if is_float => self.float_extreme(),
            "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => self.float_function(),
            "testp" => self.float_class(),
            "add" | "sub" | "addc" | "subc" | "mul" | "mad" | "madc" | "mul24" | "mad24" | "sad" | "div" | "rem"
            | "abs" | "neg" | "min" | "max" | "dp4a" | "dp2a" | "clmad" => self.integer_arithmetic(),
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" => self.logic(),
            "popc" | "clz" | "bfind" | "fns" | "brev" | "bfe" | "bfi" | "szext" | "bmsk" | "prmt" => self.bit_field(),
            "setp" | "set" => self.comparison(),
            "selp" | "slct" => self.selection(),
            "cvt" => self.conversion(),
            "vadd" | "vsub" | "vabsdiff" | "vmin" | "vmax" | "vshl" | "vshr" | "vset" => self.scalar_video(),
            "vmad" => self.video_mad(),
            "vadd2" | "vsub2" | "vavrg2" | "vabsdiff2" | "vmin2" | "vmax2" | "vset2" => self.simd_video(2),
            "vadd4" | "vsub4" | "vavrg4" | "vabsdiff4" | "vmin4" | "vmax4" | "vset4" => self.simd_video(4),

            "mov" => self.mov(),
            "cp" => self.asynchronous_copy(),
            "st" | "red" if self.mnemonic.has(".mbarrier::complete_tx::bytes") => self.signalling_write(),
            "st" if self.mnemonic.has(".bulk") => self.bulk_zeros(),
            "ld" | "ldu" | "st" => self.load_or_store(),
            "atom" | "red" => self.atomic(),
            "fence" | "membar" => self.fence(),
            "cvta" | "isspacep" | "mapa" | "getctarank" => self.address_conversion(),
            "alloca" | "stacksave" | "stackrestore" => self.stack(),
            "mbarrier" => self.mbarrier(),
            "clusterlaunchcontrol" => self.launch_control(),

            "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" | "nanosleep" => self.jump(),
            "call" => self.call(),
            "bar" | "barrier" => self.barrier(),
            "shfl" | "vote" | "match" | "redux" | "elect" | "activemask" => self.warp_operation(),
            "ldmatrix" | "stmatrix" | "movmatrix" => self.move_matrix(),
            "mma" => self.mma(),
            "wmma" if self.mnemonic.has(".mma") => self.mma(),
            "wmma" => self.move_fragment(),

            "guest" => {
                let (to, from) = (self.destination(0)?, self.sources([64])?);
                self.lane_effect(to, from, |executor, lane, [mailbox]| executor.run_guest(lane, mailbox));
                Ok(())
            }

            // These concern caches, profilers, the register file and other grids.
            "prefetch" | "prefetchu" | "applypriority" | "discard" | "pmevent" | "setmaxnreg" | "griddepcontrol" => {
                self.mnemonic.ignore_rest();
                Ok(())
            }
            "createpolicy" => {
                self.mnemonic.ignore_rest();
                self.each([], |[]| 0)
            }
            _ => odd(),
        }
    }

    /// Whether subnormal numbers of a type become zero. Before sm_20, those of `f32` always did.
    fn flushes(&self, ty: super::mnemonic::Type) -> bool {
        let module = self.module();
        let is_old = || {
            let target = module.directives.iter().find(|each| each.keyword == crate::ptx::Keyword::Target);
            let gpus = target.into_iter().flat_map(|target| &module[target.operands]);
            gpus.filter_map(|word| module.text(word.at).parse::<crate::target::Gpu>().ok()).any(|gpu| gpu.number() < 20)
        };
        self.mnemonic.has(".ftz") || (ty == super::mnemonic::Type::F32 && is_old())
    }
}
