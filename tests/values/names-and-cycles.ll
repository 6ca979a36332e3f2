; Variables whose names PTX cannot spell point at each other.
; rules: rewrite-cycle rewrite-name
; needs: cycle name
; flags: --arch sm_60
; in: 00 00 00 00
; out: 02 00 00 00 01 00 00 00
@"a.first" = addrspace(1) global { ptr addrspace(1), i32 } { ptr addrspace(1) @"2nd one", i32 1 }
@"2nd one" = addrspace(1) global { ptr addrspace(1), i32 } { ptr addrspace(1) @"a.first", i32 2 }
define internal ptr addrspace(1) @visit(ptr addrspace(1) %node, ptr %out) {
  %next = load ptr addrspace(1), ptr addrspace(1) %node
  %at = getelementptr i8, ptr addrspace(1) %next, i64 8
  %x = load i32, ptr addrspace(1) %at
  store i32 %x, ptr %out
  ret ptr addrspace(1) %next
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %second = call ptr addrspace(1) @visit(ptr addrspace(1) @"a.first", ptr %out)
  %out1 = getelementptr i32, ptr %out, i64 1
  call ptr addrspace(1) @visit(ptr addrspace(1) %second, ptr %out1)
  ret void
}
