; With no scope, every `atom` on memory that the host may see has `.sys`, and small terms keep their subnormal numbers.
; RUN: ptxgen {} --arch sm_90
; LACKS: atom\.(global|add|or|exch|max|gpu)
; HAS: atom\.shared\.add
; HAS: atom\.sys\.global\.max\.u64 .*, 1;
; ASSEMBLE: 11.8 12.9 13.5
; RUN: ptxgen {} --arch sm_60 -O3
; LACKS: atom\.(global|add|or|exch|max|gpu)
; RUN: ptxgen {} --arch sm_50
; LACKS: \.sys
;
; CUDA's atomics are as LLVM has them.
; RUN: ptxgen {} --arch sm_90 --relaxed-atomics
; HAS: atom\.global\.add\.f32
; LACKS: atom\.sys\.(global\.)?(add|or|exch|max)
; LACKS: 226492416
; RUN: ptxgen {} --arch sm_90 --ftz
; LACKS: 226492416
;
; Many threads add a subnormal number to one sum.
; RUN: ptxgen run {} --arch sm_80 --kernel sum --grid 8 --block 64 --arg u32[1] --arg f32:0x3
; HAS: \] +1536\n
; RUN: ptxgen run {} --arch sm_80 --kernel sum --grid 8 --block 64 --arg u32[]:5 --arg f32:0x3 --relaxed-atomics
; HAS: \] +0\n
@tile = internal addrspace(3) global i32 undef

define ptx_kernel void @sum(ptr %sum, float %term) {
  atomicrmw fadd ptr %sum, float %term monotonic
  ret void
}

define void @each(ptr %p, ptr addrspace(1) %q, i32 %n) {
  atomicrmw sub ptr %p, i32 %n monotonic
  atomicrmw or ptr addrspace(1) %q, i8 1 monotonic
  atomicrmw umax ptr addrspace(1) %q, i64 1 monotonic
  atomicrmw umin ptr %p, i32 -1 monotonic
  atomicrmw xor ptr %p, i64 -9223372036854775808 monotonic
  atomicrmw xchg ptr %p, ptr %p monotonic
  atomicrmw fadd ptr %p, double 1.0 monotonic
  atomicrmw fadd ptr %p, half 1.0 monotonic
  atomicrmw fadd ptr %p, bfloat 1.0 monotonic
  atomicrmw add ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 1 monotonic
  ret void
}
