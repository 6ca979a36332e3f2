; Without the rewrite: `atom` on local memory.
; rules: rewrite-atomic
; needs: own-memory-read-modify-write
; flags: --arch sm_60
; flags: --arch sm_90
; in: 05000000
; out: 06000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = alloca i32
  %x = load i32, ptr %in
  store i32 %x, ptr %a
  call i32 @llvm.nvvm.atomic.add.gen.i.cta(ptr %a, i32 1)
  %y = load i32, ptr %a
  store i32 %y, ptr %out
  ret void
}
