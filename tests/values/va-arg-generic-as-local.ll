; The caller passes the generic address of the arguments, and LLVM reads it with `ld.local`.
; rules: rewrite-variadic
; needs: variadic
; flags: --arch sm_60
; flags: --arch sm_90
; in: 2a000000
; out: 2a000000
target triple = "nvptx64-nvidia-cuda"
define i32 @first(i32 %count, ...) noinline {
  %list = alloca ptr
  call void @llvm.va_start(ptr %list)
  %x = va_arg ptr %list, i32
  call void @llvm.va_end(ptr %list)
  ret i32 %x
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = load i32, ptr %in
  %r = call i32 (i32, ...) @first(i32 1, i32 %a)
  store i32 %r, ptr %out
  ret void
}
