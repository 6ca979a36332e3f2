; A kernel writes its `byval` parameters, and indexes them, whatever address space their pointers name.
; RUN: ptxgen run {} --arg bytes:0100000002000000 --arg bytes:0300000004000000 --arg i32[2] --arg 1
; HAS: \] +11 +13\n
; RUN: ptxgen run {} -O0 --arg bytes:0100000002000000 --arg bytes:0300000004000000 --arg i32[2] --arg 1
; HAS: \] +11 +13\n
; RUN: ptxgen verify {} -O3
define i32 @at(ptr addrspace(5) byval([2 x i32]) align 4 %pair, i32 %index) noinline {
  %element = getelementptr i32, ptr addrspace(5) %pair, i32 %index
  %r = load i32, ptr addrspace(5) %element
  ret i32 %r
}

define ptx_kernel void @k(
    ptr addrspace(5) byval([2 x i32]) align 4 %local, ptr addrspace(3) byval([2 x i32]) align 4 %shared, ptr %out, i32 %index) {
  store i32 9, ptr addrspace(5) %local
  %a = load i32, ptr addrspace(5) %local
  %b = call i32 @at(ptr addrspace(5) byval([2 x i32]) align 4 %local, i32 %index)
  %first = add i32 %a, %b
  store i32 %first, ptr %out

  store i32 9, ptr addrspace(3) %shared
  %element = getelementptr i32, ptr addrspace(3) %shared, i32 %index
  %c = load i32, ptr addrspace(3) %shared
  %d = load i32, ptr addrspace(3) %element
  %second = add i32 %c, %d
  %out1 = getelementptr i32, ptr %out, i32 1
  store i32 %second, ptr %out1
  ret void
}
