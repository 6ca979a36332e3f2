; Without the rewrite: a subnormal number counts as zero.
; rules: rewrite-denormal
; needs: denormal-modes
; flags: --arch sm_60 --ftz
; flags: --arch sm_90 --ftz
; in: 0002
; out: 00
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load half, ptr %in
  %c = call i1 @llvm.is.fpclass(half %x, i32 96)
  %r = zext i1 %c to i8
  store i8 %r, ptr %out
  ret void
}
