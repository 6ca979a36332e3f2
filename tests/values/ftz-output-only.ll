; Without the rewrite: mul.rn.ftz.f32 flushes an input that is declared ieee: 0.
; The value is from lli on the host.
; rules: rewrite-denormal
; needs: denormal-modes
; flags: --arch sm_80
; in: 01000000
; out: 00000027
define ptx_kernel void @k(ptr %in, ptr %out) "denormal-fp-math-f32"="preserve-sign,ieee" {
  %x = load float, ptr %in
  %r = fmul float %x, 0x4630000000000000
  store float %r, ptr %out
  ret void
}
