; The optimiser moves logic on lanes of 96 bits to lanes of 64, and casts the constant wrongly.
; The value is from LangRef.
; rules: rewrite-odd-width
; flags: --arch sm_60
; in: 000000000000000000000000000000000000000000000000
; out: 010000000000000000000000010000000000000000000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %v = load <2 x i96>, ptr %in
  %r = xor <2 x i96> %v, splat (i96 1)
  store <2 x i96> %r, ptr %out
  ret void
}
