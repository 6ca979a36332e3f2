; `atom.add.f32` flushes subnormal numbers in global memory. Each pair is a sum and a term, and gives the new sum and the
; old one: subnormal operands, zeros, a sum that cancels, and terms on both sides of 2^-100.
; flags: --arch sm_60
; flags: --arch sm_90
; rules: rewrite-atomic
; needs: atomic-add
; in: 03000000 04000000
; in: 03000000 00000000
; in: 00000080 00000000
; in: 00000080 00000080
; in: 01008000 00008080
; in: 0000803f 05000000
; in: ffff7f80 0000800d
; in: ffff7f8d 0000800d
; in: ffff7f80 0000000c
; in: 0000803f 00000040
; out: 07000000 03000000
; out: 03000000 03000000
; out: 00000000 00000080
; out: 00000080 00000080
; out: 01000000 01008000
; out: 0000803f 0000803f
; out: 0000800d ffff7f80
; out: 00008001 ffff7f8d
; out: feffff0b ffff7f80
; out: 00004040 0000803f
define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr [2 x float], ptr %in, i32 %index
  %pair = load [2 x float], ptr %from
  %start = extractvalue [2 x float] %pair, 0
  %term = extractvalue [2 x float] %pair, 1
  %sum = getelementptr [2 x float], ptr %out, i32 %index
  store volatile float %start, ptr %sum
  %old = atomicrmw fadd ptr %sum, float %term acq_rel
  %beside = getelementptr float, ptr %sum, i32 1
  store float %old, ptr %beside
  %next = add i32 %index, 1
  %is_done = icmp eq i32 %next, 10
  br i1 %is_done, label %done, label %loop
done:
  ret void
}
