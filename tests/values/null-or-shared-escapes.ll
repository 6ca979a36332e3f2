; A select of null and a shared pointer is made in the shared space, and cast back for a store and a compare.
; Without the rewrite: ptxas keeps only 32 bits at cvta.to.shared. The executor keeps 64.
; lacks: cvta.to.shared
; The value is from LangRef.
; rules: rewrite-inference
; needs: inference
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 00000000
; out: 00000000000000000000000000000000
@sh = internal addrspace(3) global [2 x i32] undef
define ptx_kernel void @k(ptr %in, ptr %out) {
  %s = addrspacecast ptr addrspace(3) @sh to ptr
  %z = load i32, ptr %in
  %k = icmp ne i32 %z, 0
  %q = select i1 %k, ptr %s, ptr null
  %e = icmp eq ptr %q, %s
  %e8 = zext i1 %e to i64
  store ptr %q, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 8
  store i64 %e8, ptr %out1
  ret void
}
