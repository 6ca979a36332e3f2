; With flushing on, vectors of bfloat are compared with .ftz too.
; Related: https://github.com/llvm/llvm-project/pull/211128
; The value is from LangRef.
; rules: rewrite-denormal rewrite-signature
; needs: denormal-modes
; flags: --arch sm_90 --ftz
; in: 803f00400040803f
; out: 01000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = load <2 x bfloat>, ptr %in
  %b.at = getelementptr i8, ptr %in, i64 4
  %b = load <2 x bfloat>, ptr %b.at
  %c = fcmp olt <2 x bfloat> %a, %b
  %z = zext <2 x i1> %c to <2 x i16>
  store <2 x i16> %z, ptr %out
  ret void
}
