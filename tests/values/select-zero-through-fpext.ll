; As select-zero-through-fptrunc, with fpext.
; https://github.com/llvm/llvm-project/issues/93414
; The value is from LangRef.
; rules: rewrite-select
; needs: select-casts
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 00000080
; out: 0000000000000080
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %c = fcmp olt float %x, 0.0
  %t = fpext float %x to double
  %r = select i1 %c, double 0.0, double %t
  store double %r, ptr %out
  ret void
}
