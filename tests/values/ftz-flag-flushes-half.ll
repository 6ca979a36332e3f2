; `--ftz` is for float, and LLVM writes add.rn.ftz.f16.
; rules: rewrite-denormal
; needs: denormal-modes
; flags: --arch sm_80 --ftz
; in: 0100
; out: 0200
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load half, ptr %in
  %r = fadd half %x, %x
  store half %r, ptr %out
  ret void
}
