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
            _ => invalid(),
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
mod byte_matrix;
mod compare;
mod control;
mod convert;
mod decimal;
mod float;
mod fragment;
mod fusion;
mod integer;
mod launch_control;
mod matrix;
mod mbarrier;
mod memory;
mod mma;
mod moves;
mod pointer;
mod printf;
mod runtime;
mod sparse;
mod special;
mod tensor;
mod texture;
mod validity;
mod video;
mod warp;

pub(super) use fusion::Product;
pub(crate) use fusion::is_fusable;
use ptxgen_ptx::{Mnemonic, Modifier, Opcode};

use super::modifiers::Modifiers;
use super::{Decoded, Decoder, Type, invalid};
use crate::exec::Flow;
use crate::fault::Unsupported;

/// The opcodes that are valid and that are not executed. `docs/rules/running.md` shows the same list.
pub(crate) const WAITING_OPCODES: &[Opcode] = &[Opcode::Multimem, Opcode::Fabric];

impl<'m> Decoder<'m> {
    pub(super) fn translate(&mut self, mnemonic: &'m Mnemonic) -> Decoded {
        let opcode = mnemonic.opcode;
        if WAITING_OPCODES.contains(&opcode) {
            return Err(Unsupported::Opcode(opcode));
        }
        self.mnemonic = Modifiers::of(mnemonic);
        let start = self.ops.len();
        self.dispatch(opcode)?;
        if let Some(modifier) = self.mnemonic.unknown() {
            return Err(Unsupported::Modifier(opcode, modifier.to_owned()));
        }
        if let Some(flow) = self.finer_flow().filter(|_| self.ops.len() > start) {
            self.flows(flow);
        }
        Ok(())
    }

    /// For an instruction whose last operation gives its result, and of which not every bit depends on every other.
    fn finer_flow(&self) -> Option<Flow> {
        use Opcode::*;
        let ty = *self.mnemonic.types.first()?;
        let is_plain_integer =
            ty.format().is_none() && self.mnemonic.one_of(&[Modifier::Hi, Modifier::Sat, Modifier::Cc]).is_none();
        match self.mnemonic.opcode {
            And | Or | Xor | Not | Shl | Shr | Shf | Brev | Bfe | Bfi | Szext | Prmt => Some(Flow::Bitwise),
            Lop3 => (self.operands.len() <= 5).then_some(Flow::Bitwise),
            Cvt if ty.count == 2 && ty.format().is_some() => {
                (self.mnemonic.types.get(1)?.count == 1 && self.operands.len() == 3 && ty.bits >= 8)
                    .then_some(Flow::Pairs(ty.bits))
            }
            Add | Sub | Mul | Mad | Fma | Neg | Abs | Min | Max | Ex2 | Tanh if ty.count > 1 => {
                Some(Flow::Elementwise(ty.bits))
            }
            Add | Sub | Mul | Mad | Neg if is_plain_integer => Some(Flow::Carries),
            _ => None,
        }
    }

    fn dispatch(&mut self, opcode: Opcode) -> Decoded {
        use Opcode::*;
        let is_float = self.mnemonic.types.first().is_some_and(|ty| ty.format().is_some());
        match opcode {
            Add | Sub | Mul | Mad | Fma | Div | Rcp | Sqrt if is_float => self.float_arithmetic(),
            Abs | Neg | Copysign if is_float => self.float_sign(),
            Min | Max if is_float => self.float_extreme(),
            Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh => self.float_function(),
            Testp => self.float_class(),
            Add | Sub | Addc | Subc | Mul | Mad | Madc | Mul24 | Mad24 | Sad | Div | Rem | Abs | Neg | Min | Max
            | Dp4a | Dp2a | Clmad => self.integer_arithmetic(),
            And | Or | Xor | Not | Cnot | Lop3 | Shl | Shr | Shf => self.logic(),
            Popc | Clz | Bfind | Fns | Brev | Bfe | Bfi | Szext | Bmsk | Prmt => self.bit_field(),
            Setp | Set => self.comparison(),
            Selp | Slct => self.selection(),
            Cvt => self.conversion(),
            Vadd | Vsub | Vabsdiff | Vmin | Vmax | Vshl | Vshr | Vset => self.scalar_video(),
            Vmad => self.video_mad(),
            Vadd2 | Vsub2 | Vavrg2 | Vabsdiff2 | Vmin2 | Vmax2 | Vset2 => self.simd_video(2),
            Vadd4 | Vsub4 | Vavrg4 | Vabsdiff4 | Vmin4 | Vmax4 | Vset4 => self.simd_video(4),

            Mov => self.mov(),
            Cp => self.asynchronous_copy(),
            St | Red if self.mnemonic.has(Modifier::MbarrierCompleteTxBytes) => self.signalling_write(),
            St if self.mnemonic.has(Modifier::Bulk) => self.bulk_zeros(),
            Ld | Ldu | St => self.load_or_store(),
            Atom | Red => self.atomic(),
            Fence | Membar => self.fence(),
            Cvta | Isspacep | Mapa | Getctarank => self.address_conversion(),
            Alloca | Stacksave | Stackrestore => self.stack(),
            Mbarrier => self.mbarrier(),
            Clusterlaunchcontrol => self.launch_control(),

            Bra | Brx | Ret | Exit | Trap | Brkpt | Nanosleep => self.jump(),
            Call => self.call(),
            Bar | Barrier => self.barrier(),
            Shfl | Vote | Match | Redux | Elect | Activemask => self.warp_operation(),
            Ldmatrix | Stmatrix | Movmatrix => self.move_matrix(),
            Mma => self.mma(),
            Wmma if self.mnemonic.has(Modifier::Mma) => self.mma(),
            Wmma => self.move_fragment(),
            Wgmma => self.wgmma(),
            Setmaxnreg => self.setmaxnreg(),
            Tcgen05 => self.tcgen05(),
            Tensormap => self.tensormap(),
            Spcompress => self.compress(),
            Spdecompress => self.decompress(),

            Tex | Tld4 => self.texture_fetch(),
            Suld | Sust | Sured => self.surface_access(),
            Txq | Suq => self.texture_query(),
            Istypep => self.texture_test(),

            // These concern caches, profilers and other grids.
            Prefetch | Prefetchu | Applypriority | Discard | Pmevent | Griddepcontrol => {
                self.mnemonic.ignore_rest();
                Ok(())
            }
            Createpolicy => {
                self.mnemonic.ignore_rest();
                self.each([], |[]| 0)
            }
            Fma | Rcp | Sqrt | Copysign => invalid(),
            Multimem | Fabric => Err(Unsupported::Opcode(opcode)),
        }
    }

    /// Whether subnormal numbers of a type become zero. Before sm_20, those of `f32` always did.
    fn flushes(&self, ty: Type) -> bool {
        self.mnemonic.has(Modifier::Ftz) || (ty == Type::F32 && self.unit.target.is_some_and(|gpu| gpu.number() < 20))
    }
}
