; sext(shl nsw x, 31) becomes mul.wide.s32 by -2^31, so x = -1 gives +2^31.
; https://github.com/llvm/llvm-project/pull/200924
; The value is from lli on the host.
; rules: rewrite-shift
; needs: shift
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: ffffffff
; out: 00000080ffffffff
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i32, ptr %in
  %s = shl nsw i32 %x, 31
  %e = sext i32 %s to i64
  store i64 %e, ptr %out
  ret void
}
