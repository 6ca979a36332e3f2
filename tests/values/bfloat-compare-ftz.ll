; With flushing on, a compare and a negation of bfloat get .ftz, which the ISA lacks for that type.
; Related: https://github.com/llvm/llvm-project/pull/211128
; The value is from LangRef.
; rules: rewrite-denormal rewrite-sign
; needs: denormal-modes
; flags: --arch sm_90 --ftz
; flags: --arch sm_80 --ftz
; in: 803f0040
; out: 010080bf
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = load bfloat, ptr %in
  %b.at = getelementptr i8, ptr %in, i64 2
  %b = load bfloat, ptr %b.at
  %c = fcmp olt bfloat %a, %b
  %z = zext i1 %c to i16
  %n = fneg bfloat %a
  %m = call bfloat @llvm.minnum.bf16(bfloat %n, bfloat %b)
  store i16 %z, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 2
  store bfloat %m, ptr %out1
  ret void
}
