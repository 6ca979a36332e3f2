; The optimiser splits a stack object at byte 14, and leaves atomic accesses to it misaligned.
; The value is from LangRef.
; rules: rewrite-atomic rewrite-copy
; needs: own-memory-misaligned
; flags: --arch sm_60
; flags: --arch sm_80
; in: 3000000000000000
; out: 5a5a5a5a07000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %slot = alloca [64 x i8], align 64
  %length = load i32, ptr %in
  %from = getelementptr i8, ptr %slot, i64 14
  call void @llvm.memset.p0.i32(ptr %from, i8 90, i32 %length, i1 false)
  %none = icmp eq i32 %length, 0
  %either = select i1 %none, ptr null, ptr %slot
  %word = getelementptr i8, ptr %either, i64 32
  %old = load atomic i32, ptr %word monotonic, align 4
  store i32 %old, ptr %out
  store atomic i32 7, ptr %word release, align 4
  %new = load atomic i32, ptr %word acquire, align 4
  %second = getelementptr i8, ptr %out, i64 4
  store i32 %new, ptr %second
  ret void
}
