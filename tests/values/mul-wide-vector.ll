; mul-wide-shl-top-bit in a vector.
; https://github.com/llvm/llvm-project/pull/200924
; The value is from lli on the host.
; rules: rewrite-shift
; needs: shift
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: ffffffff00000000
; out: 00000080ffffffff0000000000000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load <2 x i32>, ptr %in
  %s = shl nsw <2 x i32> %x, splat (i32 31)
  %e = sext <2 x i32> %s to <2 x i64>
  store <2 x i64> %e, ptr %out
  ret void
}
