; A byval argument is copied field by field, so bytes that are padding in its type are lost. clang passes a union as
; its largest member: union U { struct { char tag; int value; } s; unsigned char bytes[8]; }.
; rules: rewrite-by-value
; needs: by-value-padding
; flags: --arch sm_60
; flags: --arch sm_90
; in: 0102030405060708
; out: 02000000
target triple = "nvptx64-nvidia-cuda"
%union.U = type { { i8, i32 } }
define i32 @second(ptr byval(%union.U) align 4 %u) noinline {
  %at = getelementptr i8, ptr %u, i64 1
  %byte = load i8, ptr %at
  %r = zext i8 %byte to i32
  ret i32 %r
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %r = call i32 @second(ptr byval(%union.U) align 4 %in)
  store i32 %r, ptr %out
  ret void
}
