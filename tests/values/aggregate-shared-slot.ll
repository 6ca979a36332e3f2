; LLVM crashes on the store of 65,536 elements.
; The other huge value has two users, so the insertion into it must not share its memory.
; rules: rewrite-aggregate
; needs: aggregate
; flags: --arch sm_60
; flags: --arch sm_90
; in: 2a000000
; out: 2a000000 07000000
target triple = "nvptx64-nvidia-cuda"
@table = addrspace(1) global [65536 x i8] zeroinitializer, align 16
define ptx_kernel void @k(ptr %in, ptr %out) {
  store [65536 x i8] zeroinitializer, ptr addrspace(1) @table
  %x = load i32, ptr %in
  %old = insertvalue [1100 x i32] zeroinitializer, i32 %x, 0
  %new = insertvalue [1100 x i32] %old, i32 7, 0
  %a = extractvalue [1100 x i32] %old, 0
  %b = extractvalue [1100 x i32] %new, 0
  store i32 %a, ptr %out
  %o1 = getelementptr i32, ptr %out, i64 1
  store i32 %b, ptr %o1
  ret void
}
