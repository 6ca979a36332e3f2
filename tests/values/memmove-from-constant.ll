; Without the rewrite: the memmove is gone from the PTX, so out is untouched.
; The value is from lli on the host.
; rules: rewrite-copy
; needs: copy-loops
; flags: --arch sm_80
; in: 0800000000000000
; out: 0102030405060708
@c = internal addrspace(4) constant [8 x i8] c"\01\02\03\04\05\06\07\08"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %n = load i64, ptr %in
  call void @llvm.memmove.p0.p4.i64(ptr %out, ptr addrspace(4) @c, i64 %n, i1 false)
  ret void
}
