; The backend drops the zeros that variables in shared memory start with. One is reached only through a call.
; flags: --arch sm_80
; flags: --arch sm_60 -O0
; rules: rewrite-alignment rewrite-initialiser
; needs: shared-zero
; in: 02000000
; out: 05000000 00
@count = internal addrspace(3) global [40 x i32] zeroinitializer
@flags = common addrspace(3) global [3 x i8] zeroinitializer

define internal i8 @flag(i32 %index) noinline {
  %at = getelementptr i8, ptr addrspace(3) @flags, i32 %index
  %r = load volatile i8, ptr addrspace(3) %at
  ret i8 %r
}

define ptx_kernel void @k(ptr %in, ptr %out) {
  %index = load i32, ptr %in
  %last = getelementptr i32, ptr addrspace(3) @count, i32 39
  atomicrmw add ptr addrspace(3) %last, i32 5 monotonic
  %x = load volatile i32, ptr addrspace(3) %last
  store i32 %x, ptr %out
  %y = call i8 @flag(i32 %index)
  %next = getelementptr i32, ptr %out, i32 1
  store i8 %y, ptr %next
  ret void
}
