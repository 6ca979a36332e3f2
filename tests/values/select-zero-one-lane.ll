; As select-zero-as-max, where only one lane of the constant is zero.
; https://github.com/llvm/llvm-project/issues/93414
; The value is from LangRef.
; rules: rewrite-select
; needs: select-comparisons
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 0000008000004040
; out: 000000000000803f
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load <2 x float>, ptr %in
  %c = fcmp olt <2 x float> %x, <float 0.0, float 1.0>
  %r = select <2 x i1> %c, <2 x float> %x, <2 x float> <float 0.0, float 1.0>
  store <2 x float> %r, ptr %out
  ret void
}
