; Without the rewrite: a byte loop at the store reads the source after it was overwritten: 02 00 00 00.
; The value is from lli on the host.
; rules: rewrite-alignment rewrite-copy
; needs: alignment copy-loops
; flags: --arch sm_80
; in: 00000000
; out: 01000000
@a = addrspace(1) global [32 x i32] zeroinitializer
@b = addrspace(1) global [32 x i32] zeroinitializer
define ptx_kernel void @k(ptr %in, ptr %out) {
  store i32 1, ptr addrspace(1) @a
  store i32 2, ptr addrspace(1) @b
  %x = load [32 x i32], ptr addrspace(1) @a
  %y = load [32 x i32], ptr addrspace(1) @b
  store [32 x i32] %y, ptr addrspace(1) @a
  store [32 x i32] %x, ptr addrspace(1) @b
  %r = load i32, ptr addrspace(1) @b
  store i32 %r, ptr %out
  ret void
}
