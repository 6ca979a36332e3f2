; Atomic load, store and fadd of vectors.
; https://github.com/llvm/llvm-project/pull/199310
; The value is from LangRef.
; rules: rewrite-vector
; needs: vector-operations
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 003c004000420044
; out: 0040004400420044
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = load atomic <4 x half>, ptr %in monotonic, align 8
  store atomic <4 x half> %a, ptr %out monotonic, align 8
  %b = load <2 x half>, ptr %in
  %r = atomicrmw fadd ptr %out, <2 x half> %b monotonic
  ret void
}
