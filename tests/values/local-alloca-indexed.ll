; Without the rewrite: cvta.local is applied twice for the store, and ld.local reads [%SP], a generic address.
; The value is from lli on the host.
; rules: rewrite-alloca
; needs: alloca-local-space
; flags: --arch sm_80
; in: 00000000
; out: 07000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %t = alloca [4 x i32], addrspace(5)
  %i = load i32, ptr %in
  %p = getelementptr i32, ptr addrspace(5) %t, i32 %i
  store volatile i32 7, ptr addrspace(5) %p
  %v = load volatile i32, ptr addrspace(5) %t
  store i32 %v, ptr %out
  ret void
}
