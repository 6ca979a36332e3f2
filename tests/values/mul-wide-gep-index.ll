; The sext of mul-wide-shl-top-bit is the one that a GEP puts on its index.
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
  %p = getelementptr i8, ptr null, i32 %s
  %e = ptrtoint ptr %p to i64
  store i64 %e, ptr %out
  ret void
}
