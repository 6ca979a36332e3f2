; LLVM declares a weak function that nothing defines, which ptxas refuses.
; rules: rewrite-linkage
; needs: linkage
; flags: --arch sm_60
; in: 00
; out: 0000000000000000
declare extern_weak void @hook()
define ptx_kernel void @k(ptr %in, ptr %out) {
  store ptr @hook, ptr %out
  ret void
}
