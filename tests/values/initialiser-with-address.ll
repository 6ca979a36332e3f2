; A variable that rewrite-initialiser replaces holds the address of another symbol.
; rules: rewrite-initialiser
; flags: --arch sm_60
; in: 00
; out: 07000000
target triple = "nvptx64-nvidia-cuda"
@g = addrspace(1) global i32 7
@table = global { i24, ptr addrspace(1) } { i24 1, ptr addrspace(1) @g }
define ptx_kernel void @k(ptr %in, ptr %out) {
  %at = getelementptr { i24, ptr addrspace(1) }, ptr @table, i32 0, i32 1
  %p = load ptr addrspace(1), ptr %at
  %x = load i32, ptr addrspace(1) %p
  store i32 %x, ptr %out
  ret void
}
