; Without the rewrite: refused.
; rules: rewrite-odd-width rewrite-variadic
; needs: odd-width variadic
; flags: --arch sm_60
; flags: --arch sm_90
; in: 0500000000000000000000000000000000
; out: 05
define i8 @f(i32 %n, ...) noinline {
  %l = alloca ptr
  call void @llvm.va_start(ptr %l)
  %p = va_arg ptr %l, i129
  %r = trunc i129 %p to i8
  ret i8 %r
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i129, ptr %in
  %r = call i8 (i32, ...) @f(i32 1, i129 %x)
  store i8 %r, ptr %out
  ret void
}
