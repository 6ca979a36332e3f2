; A byval that holds vectors with lanes of less than a byte is copied wrongly: byte 1 is never stored.
; rules: rewrite-by-value rewrite-vector
; needs: by-value-padding
; flags: --arch sm_60
; flags: --arch sm_90
; in: 0d
; out: 0d
target triple = "nvptx64-nvidia-cuda"
define i8 @f(ptr byval([2 x <4 x i1>]) align 2 %p) noinline {
  %at = getelementptr <4 x i1>, ptr %p, i64 1
  %v = load <4 x i1>, ptr %at
  store volatile i8 7, ptr %p
  %x = bitcast <4 x i1> %v to i4
  %r = zext i4 %x to i8
  ret i8 %r
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %slot = alloca [2 x <4 x i1>], align 2
  %b = load i8, ptr %in
  %t = trunc i8 %b to i4
  %v = bitcast i4 %t to <4 x i1>
  %a = insertvalue [2 x <4 x i1>] zeroinitializer, <4 x i1> %v, 1
  store [2 x <4 x i1>] %a, ptr %slot
  %r = call i8 @f(ptr byval([2 x <4 x i1>]) align 2 %slot)
  store i8 %r, ptr %out
  ret void
}
