; Without the rewrite: `setp.eq.ftz.bf16`, which does not exist.
; rules: rewrite-denormal
; needs: denormal-modes
; flags: --arch sm_90 --ftz
; in: 4000
; out: 00
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load bfloat, ptr %in
  %c = call i1 @llvm.is.fpclass(bfloat %x, i32 96)
  %r = zext i1 %c to i8
  store i8 %r, ptr %out
  ret void
}
