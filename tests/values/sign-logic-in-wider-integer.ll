; Without the rewrite: `neg` changes the payload of the NaN.
; rules: rewrite-sign
; needs: sign
; flags: --arch sm_90
; in: 457e0000
; out: 45fe
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load half, ptr %in
  %y.at = getelementptr i8, ptr %in, i64 2
  %y = load half, ptr %y.at
  %i = bitcast half %x to i16
  %w = zext i16 %i to i32
  %m = xor i32 %w, 32768
  %n = trunc i32 %m to i16
  %r = bitcast i16 %n to half
  %c = fcmp oeq half %y, 0.0
  %s = select i1 %c, half %r, half %y
  store half %s, ptr %out
  ret void
}
