; InferAddressSpaces with ptrmask on the back edge of a loop.
; Related: https://github.com/llvm/llvm-project/pull/140802
; The value is from LangRef.
; rules: rewrite-inference
; needs: inference
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 03000000
; out: 02000000
@s = internal addrspace(3) global [16 x i32] undef, align 16
define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %n = load i32, ptr %in
  %g = addrspacecast ptr addrspace(3) @s to ptr
  br label %l
l:
  %p = phi ptr [ %g, %entry ], [ %m, %l ]
  %i = phi i32 [ 0, %entry ], [ %j, %l ]
  store i32 %i, ptr %p
  %q = getelementptr i8, ptr %p, i64 11
  %m = call ptr @llvm.ptrmask.p0.i64(ptr %q, i64 -8)
  %j = add i32 %i, 1
  %c = icmp ult i32 %j, %n
  br i1 %c, label %l, label %e
e:
  %x = load volatile i32, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @s, i64 16)
  store i32 %x, ptr %out
  ret void
}
