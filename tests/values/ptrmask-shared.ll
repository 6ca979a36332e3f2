; InferAddressSpaces with ptrmask on a cast of a shared pointer, in a phi.
; Related: https://github.com/llvm/llvm-project/pull/140802
; The value is from LangRef.
; rules: rewrite-inference
; needs: inference
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 09000000
; out: 2a000000
@s = internal addrspace(3) global [16 x i32] undef, align 16
define ptx_kernel void @k(ptr %in, ptr %out) {
  %i = load i32, ptr %in
  %g = addrspacecast ptr addrspace(3) @s to ptr
  %p = getelementptr i8, ptr %g, i32 %i
  %m = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 -8)
  %c = icmp eq i32 %i, 0
  %q = select i1 %c, ptr %g, ptr %m
  store i32 42, ptr %q
  %x = load volatile i32, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @s, i64 8)
  store i32 %x, ptr %out
  ret void
}
