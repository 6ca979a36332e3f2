; The optimiser takes 64 bits of a `<2 x i96>` for a lane of a `<3 x i64>`, and finds none.
; The value is from LangRef.
; rules: rewrite-odd-width rewrite-vector
; needs: vector-operations
; flags: --arch sm_60
; in: 0102030405060708090a0b0c
; out: 000000000000000000000000 0102030405060708090a0b0c 05060708090a0b0c
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i96, ptr %in
  %v = insertelement <2 x i96> zeroinitializer, i96 %x, i64 1
  store <2 x i96> %v, ptr %out
  %whole = bitcast <2 x i96> %v to i192
  %high = lshr i192 %whole, 128
  %part = trunc i192 %high to i64
  %last = getelementptr i8, ptr %out, i64 24
  store i64 %part, ptr %last
  ret void
}
