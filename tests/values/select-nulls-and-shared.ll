; InferAddressSpaces with a select of two constants feeding a select with a shared pointer.
; https://github.com/llvm/llvm-project/pull/205749
; The value is from LangRef.
; rules: rewrite-inference
; needs: inference
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 0100000000000000
; out: 05000000
@s = internal addrspace(3) global i32 undef
define ptx_kernel void @k(ptr %in, ptr %out) {
  %n = load i32, ptr %in
  %m.at = getelementptr i8, ptr %in, i64 4
  %m = load i32, ptr %m.at
  %c = icmp ne i32 %n, 0
  %d = icmp ne i32 %m, 0
  %g = addrspacecast ptr addrspace(3) @s to ptr
  %z = getelementptr i8, ptr null, i32 %m
  %p = select i1 %c, ptr %g, ptr %z
  store i32 5, ptr %p
  %x = load volatile i32, ptr addrspace(3) @s
  store i32 %x, ptr %out
  ret void
}
