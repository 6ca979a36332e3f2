; A kernel is called like a function.
; rules: rewrite-kernel-call
; needs: kernel-call
; flags: --arch sm_60
; in: 05 00 00 00
; out: 06 00 00 00
define ptx_kernel void @next(ptr %in, ptr %out) noinline {
  %x = load i32, ptr %in
  %y = add i32 %x, 1
  store i32 %y, ptr %out
  ret void
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  call void @next(ptr %in, ptr %out)
  ret void
}
