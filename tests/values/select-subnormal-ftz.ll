; With flushing, a select of a subnormal becomes min.ftz, which flushes it.
; The value is from LangRef.
; rules: rewrite-select
; needs: select-comparisons
; flags: --arch sm_80 --ftz
; flags: --arch sm_90 --ftz
; in: 05000000
; out: 05000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %c = fcmp olt float %x, 1.0
  %r = select i1 %c, float %x, float 1.0
  store float %r, ptr %out
  ret void
}
