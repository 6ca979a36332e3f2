; Without the rewrite: mul.rn.f32 keeps an input that must count as zero: 00 00 00 27.
; The value is from LangRef.
; rules: rewrite-denormal
; needs: denormal-modes
; flags: --arch sm_80
; in: 01000000
; out: 00000000
define ptx_kernel void @k(ptr %in, ptr %out) "denormal-fp-math-f32"="ieee,preserve-sign" {
  %x = load float, ptr %in
  %r = fmul float %x, 0x4630000000000000
  store float %r, ptr %out
  ret void
}
