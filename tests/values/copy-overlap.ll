; Without the rewrite: a forward byte loop over overlapping memory: 01 00 00 00 three times.
; The value is from lli on the host.
; rules: rewrite-copy
; needs: copy-loops
; flags: --arch sm_80
; in: 00000000
; out: 010000000100000002000000eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee
define ptx_kernel void @k(ptr %in, ptr %out) {
  %q = getelementptr i8, ptr %out, i64 4
  store i32 1, ptr %out
  store i32 2, ptr %q
  %v = load [32 x i32], ptr %out
  store [32 x i32] %v, ptr %q
  ret void
}
