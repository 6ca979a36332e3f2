; An atomic operation reaches the thread's own memory through a call, where `atom` is undefined.
; rules: rewrite-atomic
; needs: own-memory-read-modify-write
; flags: --arch sm_60
; flags: --arch sm_90
; in: 05000000
; out: 06000000
target triple = "nvptx64-nvidia-cuda"
define void @bump(ptr %p) noinline {
  atomicrmw add ptr %p, i32 1 monotonic
  ret void
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %own = alloca i32
  %x = load i32, ptr %in
  store i32 %x, ptr %own
  call void @bump(ptr %own)
  %y = load i32, ptr %own
  store i32 %y, ptr %out
  ret void
}
