; InferAddressSpaces with inttoptr(ptrtoint p) on the back edge of a loop over a stack array.
; https://github.com/llvm/llvm-project/pull/177809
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
define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %a = alloca [8 x i32]
  %n = load i32, ptr %in
  br label %l
l:
  %i = phi i32 [ 0, %entry ], [ %j, %l ]
  %p = phi ptr [ %a, %entry ], [ %r, %l ]
  store i32 %i, ptr %p
  %q = getelementptr i8, ptr %p, i64 4
  %x = ptrtoint ptr %q to i64
  %r = inttoptr i64 %x to ptr
  %j = add i32 %i, 1
  %c = icmp ult i32 %j, %n
  br i1 %c, label %l, label %e
e:
  %w = getelementptr i8, ptr %a, i64 8
  %v = load i32, ptr %w
  store i32 %v, ptr %out
  ret void
}
