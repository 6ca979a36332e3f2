; InstCombine moves x < 0 ? 0 : (half)x before the cast as a max pattern, and makes < into <=, so -0.0 gives +0.0.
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
; out: 0080
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %c = fcmp olt float %x, 0.0
  %t = fptrunc float %x to half
  %r = select i1 %c, half 0.0, half %t
  store half %r, ptr %out
  ret void
}
