; sext(shl nsw i16 x, 15) to i32 becomes mul.wide.s16 by -2^15.
; https://github.com/llvm/llvm-project/pull/200924
; The value is from lli on the host.
; rules: rewrite-shift
; needs: shift
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: ffff
; out: 0080ffff
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i16, ptr %in
  %s = shl nsw i16 %x, 15
  %e = sext i16 %s to i32
  store i32 %e, ptr %out
  ret void
}
