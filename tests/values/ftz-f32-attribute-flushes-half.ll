; Without the rewrite: add.rn.ftz.f16, though only float is set to flush: 00 00.
; The value is from lli on the host.
; rules: rewrite-denormal
; needs: denormal-modes
; flags: --arch sm_80
; in: 0100
; out: 0200
define ptx_kernel void @k(ptr %in, ptr %out) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %x = load half, ptr %in
  %r = fadd half %x, %x
  store half %r, ptr %out
  ret void
}
