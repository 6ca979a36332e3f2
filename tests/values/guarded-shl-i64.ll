; Without the rewrite: the guard is gone and only the low 32 bits of the count are read: 10.
; The value is from lli on the host.
; rules: rewrite-shift
; needs: shift
; flags: --arch sm_80
; in: 05000000000000000100000001000000
; out: 0000000000000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i64, ptr %in
  %p = getelementptr i8, ptr %in, i64 8
  %n = load i64, ptr %p
  %ok = icmp ult i64 %n, 64
  %s = shl i64 %x, %n
  %r = select i1 %ok, i64 %s, i64 0
  store i64 %r, ptr %out
  ret void
}
