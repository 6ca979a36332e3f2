; An arithmetic shift of a positive number becomes a logical one, whose guard LLVM drops.
; The value is from LangRef.
; rules: rewrite-shift
; needs: shift
; flags: --arch sm_90
; in: 0000000001000000
; out: 0000000000000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %count = load i64, ptr %in
  %fits = icmp ult i64 %count, 64
  %shifted = ashr i64 1, %count
  %r = select i1 %fits, i64 %shifted, i64 0
  store i64 %r, ptr %out
  ret void
}
