; The backend writes a plain `atom.add`, with no ordering and for one GPU alone.
; rules: rewrite-atomic
; needs: atomic atomic-system-scope
; has: fence.sc.sys
; has: atom.sys
; flags: --arch sm_80
; in: 05000000
; out: 05000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %old = atomicrmw add ptr %in, i32 1 seq_cst
  store i32 %old, ptr %out
  ret void
}
