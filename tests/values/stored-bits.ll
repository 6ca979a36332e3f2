; A vector that fills one register is truncated to `i1` and stored.
; The value is from LangRef.
; rules: rewrite-vector
; needs: vector-stored-bits
; flags: --arch sm_60
; flags: --arch sm_100 --ptx-version 8.8
; in: 0100010101000000
; out: 0d0303
define ptx_kernel void @k(ptr %in, ptr %out) {
  %bytes = load volatile <4 x i8>, ptr %in
  %four = trunc <4 x i8> %bytes to <4 x i1>
  store <4 x i1> %four, ptr %out
  %shorts = load volatile <2 x i16>, ptr %in
  %two = trunc <2 x i16> %shorts to <2 x i1>
  %second = getelementptr i8, ptr %out, i64 1
  store <2 x i1> %two, ptr %second
  %words = load volatile <2 x i32>, ptr %in
  %pair = trunc <2 x i32> %words to <2 x i1>
  %third = getelementptr i8, ptr %out, i64 2
  store <2 x i1> %pair, ptr %third
  ret void
}
