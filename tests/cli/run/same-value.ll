; Any threads may store one value to one place. Two values race.
; RUN: ptxgen run {} --block 64 --arg i32:0
; RUN: ptxgen run {} --block 32 --arg i32:16
; STATUS: 1
; RUN: ptxgen run {} --block 64 --arg i32:32
; STATUS: 1
@total = internal addrspace(3) global i32 undef

define ptx_kernel void @k(i32 %mask) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %value = and i32 %thread, %mask
  store i32 %value, ptr addrspace(3) @total
  ret void
}
