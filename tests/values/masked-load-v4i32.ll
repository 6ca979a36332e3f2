; Without the rewrite: one whole load; the masked-off lanes hold memory, not the pass-through value.
; The value is from lli on the host.
; rules: rewrite-masked
; needs: masked-constant-masks
; flags: --arch sm_100 --ptx-version 8.8
; in: 0102030405060708090a0b0c0d0e0f10
; out: 0102030409000000090a0b0c09000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %g = addrspacecast ptr %in to ptr addrspace(1)
  %v = call <4 x i32> @llvm.masked.load.v4i32.p1(ptr addrspace(1) align 16 %g, <4 x i1> <i1 1, i1 0, i1 1, i1 0>, <4 x i32> <i32 9, i32 9, i32 9, i32 9>)
  store <4 x i32> %v, ptr %out
  ret void
}
