; RUN: ptxgen {} -c
; HAS: \.b8 wide\[32\]
; LACKS: seven
@wide = external addrspace(1) global <2 x i128>
define available_externally i32 @seven() {
  ret i32 7
}
define ptx_kernel void @k(ptr %out) {
  %v = load <2 x i128>, ptr addrspace(1) @wide
  store <2 x i128> %v, ptr %out
  ret void
}
