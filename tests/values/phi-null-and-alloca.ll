; InferAddressSpaces leaves a null operand in a phi whose other input is a phi of null alone.
; https://github.com/llvm/llvm-project/issues/171890
; The value is from lli on the host.
; rules: rewrite-inference
; needs: inference
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 01000000
; out: 05000000
define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %s = alloca i32
  %n = load i32, ptr %in
  %c = icmp ne i32 %n, 0
  br label %a
a:
  %z = phi ptr [ null, %entry ]
  br i1 %c, label %b, label %e
b:
  br label %e
e:
  %p = phi ptr [ %s, %b ], [ %z, %a ]
  store volatile i32 5, ptr %p
  %x = load volatile i32, ptr %p
  store i32 %x, ptr %out
  ret void
}
