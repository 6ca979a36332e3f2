; Without the rewrite: 64 elements of 4 bytes are 0 bytes apart in eight bits, so both loads become one.
; rules: rewrite-index
; needs: index-neighbours
; flags: --arch sm_80
; in: ff0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000
; in: 000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000
; in: 000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000
; in: 000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000
; in: 000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000
; in: 0000000000000000000000000000000007000000
; out: ff000000 07000000
define void @f(ptr addrspace(1) %in, ptr %out, i8 %byte) noinline {
  %a = sub nuw i8 %byte, -1
  %sum = add nuw nsw i8 %a, 64
  %b = or i8 %sum, %sum
  %i = sext i8 %a to i64
  %j = sext i8 %b to i64
  %q = getelementptr i32, ptr addrspace(1) %in, i64 %j
  %p = getelementptr i32, ptr addrspace(1) %in, i64 %i
  %x = load i32, ptr addrspace(1) %p
  %y = load i32, ptr addrspace(1) %q
  store i32 %x, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 4
  store i32 %y, ptr %out1
  ret void
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = load i8, ptr %in
  %global = addrspacecast ptr %in to ptr addrspace(1)
  call void @f(ptr addrspace(1) %global, ptr %out, i8 %a)
  ret void
}
