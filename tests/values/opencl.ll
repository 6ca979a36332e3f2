; Under this triple the backend hides a function from the linker. The linkage that is added leaves a call as it is.
; has: .visible .func
; needs: opencl
; flags: --arch sm_60 -c
; in: 05 00 00 00
; out: 0a 00 00 00
target triple = "nvptx64-nvidia-nvcl"
define i32 @twice(i32 %x) noinline {
  %r = add i32 %x, %x
  ret i32 %r
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i32, ptr %in
  %y = call i32 @twice(i32 %x)
  store i32 %y, ptr %out
  ret void
}
