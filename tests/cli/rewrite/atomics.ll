; RUN: ptxgen {} --arch sm_80
; HAS: (?s)fence\.sc\.sys;.*atom\.sys\.global\.add\.u32 .*fence\.acq_rel\.sys;.*fence\.acq_rel\.gpu;.*atom\.global\.or\.b32
; RUN: ptxgen {} --arch sm_60
; HAS: (?s)ld\.volatile\.global\.b32[^\n]*\n\s*membar\.sys
; RUN: ptxgen {} --arch sm_80 --strict
; STATUS: 1

define ptx_kernel void @k(ptr %p) {
  %a = atomicrmw add ptr %p, i32 1 seq_cst
  %b = atomicrmw or ptr %p, i32 %a syncscope("cluster") release
  %c = load atomic i32, ptr %p acquire, align 4
  ret void
}
