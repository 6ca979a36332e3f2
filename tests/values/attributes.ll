; Attributes that are dropped leave the code as it is.
; rules: rewrite-launch-bounds rewrite-stack-protector
; needs: stack-protector launch-bounds
; flags: --arch sm_60
; in: 05 00 00 00
; out: 05 00 00 00
define ptx_kernel void @k(ptr %in, ptr %out) sspreq "nvvm.maxntid"="256" "nvvm.reqntid"="1" {
  %slot = alloca [8 x i32]
  %x = load i32, ptr %in
  store volatile i32 %x, ptr %slot
  %y = load volatile i32, ptr %slot
  store i32 %y, ptr %out
  ret void
}
