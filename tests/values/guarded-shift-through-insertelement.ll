; Without the rewrite: the guard is dropped.
; rules: rewrite-shift
; needs: shift
; flags: --arch sm_60
; flags: --arch sm_90
; in: 14000000000000000100000001000000
; out: 0000000000000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i64, ptr %in
  %n.at = getelementptr i8, ptr %in, i64 8
  %n = load i64, ptr %n.at
  %ok = icmp ult i64 %n, 64
  %s = shl i64 %x, %n
  %v = insertelement <2 x i64> zeroinitializer, i64 %s, i32 0
  %w = select i1 %ok, <2 x i64> %v, <2 x i64> zeroinitializer
  %r = extractelement <2 x i64> %w, i32 0
  store i64 %r, ptr %out
  ret void
}
