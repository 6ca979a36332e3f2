; SROA makes a `<2 x i96>` of the slot, and the constant folder casts to that as if the lanes divided each other.
; The value is from LangRef.
; rules: rewrite-vector
; needs: vector-uneven-casts
; flags: --arch sm_60
; out: 010000000000000002000000 000000000300000000000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %slot = alloca [24 x i8], align 8
  store <3 x i64> <i64 1, i64 2, i64 3>, ptr %slot, align 8
  %second = getelementptr i8, ptr %slot, i64 12
  %low = load i96, ptr %slot, align 4
  %high = load i96, ptr %second, align 4
  %next = getelementptr i8, ptr %out, i64 12
  store i96 %low, ptr %out, align 4
  store i96 %high, ptr %next, align 4
  ret void
}
