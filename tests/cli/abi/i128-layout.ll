; D34555: a frontend that aligns i128 to 8 disagrees with the host, in the types that have one after an odd word.
; RUN: ptxgen abi {} --host x86_64-unknown-linux-gnu --allow data-layout
; STATUS: 1
; HAS: `moved`.*THE HOST DISAGREES
; HAS: `unmoved`.*the host agrees
; RUN: ptxgen check {} --host aarch64-unknown-linux-gnu --allow abi-mismatch --warn data-layout
target datalayout = "e-i64:64-v16:16-v32:32-n16:32:64"

define ptx_kernel void @moved({ i64, i128 } %account) {
  ret void
}

define ptx_kernel void @unmoved(i64 %low, i64 %high) {
  ret void
}
