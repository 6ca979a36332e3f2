; A .param of a device function is aligned to at most 128 bytes.
; rules: rewrite-by-value
; needs: by-value-alignment
; flags: --arch sm_60
; in: 05 00 00 00 06 00 00 00
; out: 06 00 00 00
define i32 @second({ i32, i32 } alignstack(256) %pair) noinline {
  %r = extractvalue { i32, i32 } %pair, 1
  ret i32 %r
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %pair = load { i32, i32 }, ptr %in
  %r = call i32 @second({ i32, i32 } alignstack(256) %pair)
  store i32 %r, ptr %out
  ret void
}
