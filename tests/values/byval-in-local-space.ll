; Without the rewrite: a generic address is read as a local one.
; rules: rewrite-alloca rewrite-signature
; needs: alloca-local-space signature
; flags: --arch sm_60
; flags: --arch sm_90
; flags: --arch sm_80 -O0
; in: 07000000
; out: 07000000
define i32 @f(ptr addrspace(5) byval(i32) %p) noinline {
  %j = load i32, ptr addrspace(5) %p
  ret i32 %j
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = alloca i32, addrspace(5)
  %x = load i32, ptr %in
  store i32 %x, ptr addrspace(5) %a
  %v = call i32 @f(ptr addrspace(5) byval(i32) %a)
  store i32 %v, ptr %out
  ret void
}
