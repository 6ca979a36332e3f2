; The optimiser merges the two, so each arm sees the whole warp.
; rules: rewrite-convergent
; needs: convergent
; block: 2
; flags: --arch sm_80
; in: 00
; out: 01000000 02000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_first = icmp eq i32 %thread, 0
  br i1 %is_first, label %first, label %second
first:
  %one = call i32 asm sideeffect "activemask.b32 $0;", "=r"()
  store i32 %one, ptr %out
  br label %done
second:
  %other = call i32 asm sideeffect "activemask.b32 $0;", "=r"()
  %out4 = getelementptr i8, ptr %out, i64 4
  store i32 %other, ptr %out4
  br label %done
done:
  ret void
}
