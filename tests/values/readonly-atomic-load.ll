; LLVM takes a load through such a parameter for an invariant one, which cannot be atomic.
; rules: rewrite-load-order
; needs: load-order-invariance
; flags: --arch sm_80
; in: 05 00 00 00
; out: 05 00 00 00
define ptx_kernel void @k(ptr noalias readonly %in, ptr noalias %out) {
  %x = load atomic i32, ptr %in monotonic, align 4
  store i32 %x, ptr %out
  ret void
}
