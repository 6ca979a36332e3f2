; Each failure of LLVM gets its line, in one run, with the GPU or version that would do.
; RUN: ptxgen {} --arch sm_75
; STATUS: 1
; RUN: ptxgen {} --arch sm_90 -O2
; STATUS: 1

define float @least(float %x) {
  %twice = fadd float %x, %x
  %less = call float @llvm.nvvm.fmin.xorsign.abs.f(float %twice, float %x)
  ret float %less
}

define ptx_kernel void @k(ptr %p, i32 %x) {
  %next = call i32 @llvm.nvvm.shfl.down.i32(i32 %x, i32 1, i32 31)
  store i32 %next, ptr %p
  %own = call ptr @llvm.thread.pointer()
  store volatile ptr %own, ptr %p
  ret void
}
