; Without the rewrite: st.local and ld.local at [%SP], a generic address.
; The value is from lli on the host.
; rules: rewrite-alloca
; needs: alloca-local-space
; flags: --arch sm_80
; in: 00000000
; out: 07000000
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64-A5"
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %t = alloca i32, addrspace(5)
  store volatile i32 7, ptr addrspace(5) %t
  %v = load volatile i32, ptr addrspace(5) %t
  store i32 %v, ptr %out
  ret void
}
