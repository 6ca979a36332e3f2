; Without the rewrite: `neg` changes the payload of the NaN.
; rules: rewrite-sign
; needs: sign
; flags: --arch sm_60
; flags: --arch sm_90
; in: 4523c17f00000000
; out: 4523c1ff
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %y.at = getelementptr i8, ptr %in, i64 4
  %y = load float, ptr %y.at
  %i = bitcast float %x to i32
  %m = xor i32 %i, -1
  %n = xor i32 %m, 2147483647
  %r = bitcast i32 %n to float
  %c = fcmp oeq float %y, 0.0
  %s = select i1 %c, float %r, float %y
  store float %s, ptr %out
  ret void
}
