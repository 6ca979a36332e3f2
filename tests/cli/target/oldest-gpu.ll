; The finding names the oldest GPU that has the instruction, although a later one got it in an earlier version of PTX.
; RUN: ptxgen {} --arch sm_80
; STATUS: 1
; RUN: ptxgen {} --arch sm_89
define ptx_kernel void @k(ptr %out, float %x) {
  %pair = call i16 asm "cvt.rn.satfinite.e4m3x2.f32 $0, $1, $1;", "=h,f"(float %x)
  store i16 %pair, ptr %out
  ret void
}
