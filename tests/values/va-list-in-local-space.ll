; Without the rewrite: the PTX names an undeclared `f_vararg`.
; rules: rewrite-alloca rewrite-variadic
; needs: variadic
; flags: --arch sm_60
; flags: --arch sm_90
; in: 07000000
; out: 07000000
define i32 @f(i32 %n, ...) noinline {
  %l = alloca ptr, addrspace(5)
  call void @llvm.va_start(ptr addrspace(5) %l)
  %j = va_arg ptr addrspace(5) %l, i32
  ret i32 %j
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i32, ptr %in
  %v = call i32 (i32, ...) @f(i32 1, i32 %x)
  store i32 %v, ptr %out
  ret void
}
