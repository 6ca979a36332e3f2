; The optimiser moves logic on lanes of 96 bits to lanes of 64, and casts the constant wrongly.
; Without the rewrite: it crashes on the cast from `<3 x i64>`.
; The value is from LangRef.
; rules: rewrite-odd-width rewrite-vector
; needs: vector-uneven-casts
; flags: --arch sm_60
; in: 000000000000000000000000000000000000000000000000
; out: 010000000000000000000000010000000000000000000000 eeeeeeeeeeeeeeee
; out: 010000000000000000000000010000000000000000000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %v = load <2 x i96>, ptr %in
  %r = xor <2 x i96> %v, splat (i96 1)
  store <2 x i96> %r, ptr %out
  %words = load <3 x i64>, ptr %in
  %wide = bitcast <3 x i64> %words to <2 x i96>
  %flipped = xor <2 x i96> %wide, splat (i96 1)
  %back = bitcast <2 x i96> %flipped to <3 x i64>
  %out32 = getelementptr i8, ptr %out, i64 32
  store <3 x i64> %back, ptr %out32
  ret void
}
