; An integer of 2 to 7 bits in an aggregate parameter or result is stored as 2 bytes, over its neighbour.
; rules: rewrite-signature
; needs: signature
; flags: --arch sm_60
; in: 0507
; out: 07
target triple = "nvptx64-nvidia-cuda"
define i8 @f({ i7, i8 } %x) noinline {
  %r = extractvalue { i7, i8 } %x, 1
  ret i8 %r
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load { i7, i8 }, ptr %in
  %r = call i8 @f({ i7, i8 } %x)
  store i8 %r, ptr %out
  ret void
}
