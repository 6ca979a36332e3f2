; The backend refuses an alias of a variable.
; rules: rewrite-alias
; needs: alias
; flags: --arch sm_60
; in: 00
; out: 07000000
@total = addrspace(1) global i32 7
@sum = internal alias i32, ptr addrspace(1) @total
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i32, ptr addrspace(1) @sum
  store i32 %x, ptr %out
  ret void
}
