; As select-zero-as-max, where the compare has the other zero than the select, so the operands are not the same constant.
; https://github.com/llvm/llvm-project/issues/93414
; The value is from LangRef.
; rules: rewrite-select
; needs: select-comparisons
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 00000080
; out: 00000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %c = fcmp olt float %x, -0.0
  %r = select i1 %c, float %x, float 0.0
  store float %r, ptr %out
  ret void
}
