; To StraightLineStrengthReduce the second address is the first plus the negated index, and -(-128) wraps in eight bits.
; needs: straight-line-passes
; flags: --arch sm_80
; in: 800000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000
; in: 000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000
; in: 000000000000000000000000000000000000000000000000000000000000000007
; out: 8007
define ptx_kernel void @k(ptr %in, ptr %out) {
  %narrow = load volatile i8, ptr %in
  %index = sext i8 %narrow to i64
  %base = getelementptr i8, ptr %in, i64 256
  %far = getelementptr i16, ptr %base, i64 %index
  %first = load volatile i8, ptr %far
  %near = getelementptr i8, ptr %base, i64 %index
  %second = load volatile i8, ptr %near
  store i8 %first, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 1
  store i8 %second, ptr %out1
  ret void
}
