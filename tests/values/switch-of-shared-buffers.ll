; The optimiser makes a table of this `switch`. https://github.com/llvm/llvm-project/issues/219793
; flags: --arch sm_80
; flags: --arch sm_80 -O1
; rules: rewrite-initialiser
; needs: shared-table
; in: 02000000
; out: 4d000000
@s0 = internal addrspace(3) global i32 undef
@s1 = internal addrspace(3) global i32 undef
@s2 = internal addrspace(3) global i32 undef
@s3 = internal addrspace(3) global i32 undef

define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %stage = load i32, ptr %in
  switch i32 %stage, label %last [i32 0, label %a i32 1, label %b i32 2, label %c]
a:
  br label %use
b:
  br label %use
c:
  br label %use
last:
  br label %use
use:
  %tile = phi ptr addrspace(3) [@s0, %a], [@s1, %b], [@s2, %c], [@s3, %last]
  store volatile i32 77, ptr addrspace(3) %tile
  %r = load volatile i32, ptr addrspace(3) @s2
  store i32 %r, ptr %out
  ret void
}
