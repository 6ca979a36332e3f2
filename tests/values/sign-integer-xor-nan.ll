; Without the rewrite: an integer xor became neg.f32, whose result for a NaN PTX leaves unspecified.
; The value is from lli on the host.
; rules: rewrite-sign
; needs: sign
; flags: --arch sm_80
; in: 4523c17f00000000
; out: 4523c1ff
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %i = bitcast float %x to i32
  %n = xor i32 %i, -2147483648
  %r = bitcast i32 %n to float
  %q = getelementptr i8, ptr %in, i64 4
  %y = load float, ptr %q
  %c = fcmp oeq float %y, 0.0
  %s = select i1 %c, float %r, float %y
  store float %s, ptr %out
  ret void
}
