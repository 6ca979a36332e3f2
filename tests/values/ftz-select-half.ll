; Without the rewrite: `max.ftz.f16` flushes what the `select` hands on.
; rules: rewrite-select
; needs: select-comparisons
; flags: --arch sm_90
; in: 0002
; out: 0002
define ptx_kernel void @k(ptr %in, ptr %out) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %x = load half, ptr %in
  %c = fcmp ogt half %x, -1.0
  %r = select i1 %c, half %x, half -1.0
  store half %r, ptr %out
  ret void
}
