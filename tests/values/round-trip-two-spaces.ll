; InferAddressSpaces looks through inttoptr(ptrtoint p), but does not visit it again when p's space widens: a shared address is read as global.
; https://github.com/llvm/llvm-project/pull/177809
; The value is from LangRef.
; rules: rewrite-inference
; needs: inference
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 0200000005000000
; out: 0c000000
@sh = internal addrspace(3) global i32 undef
define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %s = addrspacecast ptr addrspace(3) @sh to ptr
  store i32 7, ptr %s
  %n = load i32, ptr %in
  %m = getelementptr i8, ptr %in, i64 4
  br label %l
l:
  %i = phi i32 [ 0, %entry ], [ %j, %l ]
  %sum = phi i32 [ 0, %entry ], [ %t, %l ]
  %p = phi ptr [ %s, %entry ], [ %q, %l ]
  %q = phi ptr [ %m, %entry ], [ %p, %l ]
  %a = ptrtoint ptr %q to i64
  %b = inttoptr i64 %a to ptr
  %v = load i32, ptr %b
  %t = add i32 %sum, %v
  %j = add i32 %i, 1
  %c = icmp ult i32 %j, %n
  br i1 %c, label %l, label %e
e:
  store i32 %t, ptr %out
  store i32 0, ptr %p
  ret void
}
