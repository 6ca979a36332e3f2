; LLVM cannot write lanes of 4 bits. The variable that replaces this one must still hold the address.
; rules: rewrite-initialiser
; needs: initialiser
; flags: --arch sm_60
; in: 00
; out: 07000000 53
@g = addrspace(1) global i32 7
@table = global { <2 x i4>, ptr addrspace(1) } { <2 x i4> <i4 3, i4 5>, ptr addrspace(1) @g }
define ptx_kernel void @k(ptr %in, ptr %out) {
  %at = getelementptr i8, ptr @table, i64 8
  %p = load ptr addrspace(1), ptr %at
  %x = load i32, ptr addrspace(1) %p
  store i32 %x, ptr %out
  %lanes = load i8, ptr @table
  %out4 = getelementptr i8, ptr %out, i64 4
  store i8 %lanes, ptr %out4
  ret void
}
