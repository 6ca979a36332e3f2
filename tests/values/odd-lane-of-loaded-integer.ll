; The optimiser loads one lane of a `<2 x i24>` as if it were an element of an array.
; The value is from LangRef.
; rules: rewrite-vector
; needs: vector-operations
; flags: --arch sm_60
; in: 010203040506070801000000
; out: 040506
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i48, ptr %in, align 8
  %at = getelementptr i8, ptr %in, i64 8
  %any = load i32, ptr %at
  %v = bitcast i48 %x to <2 x i24>
  %index = and i32 %any, 1
  %lane = extractelement <2 x i24> %v, i32 %index
  store i24 %lane, ptr %out
  ret void
}
