; The notes for a review, and near misses that get none. Unoptimised variables do not hide the thread's index.
; RUN: ptxgen check {} --arch sm_80
; RUN: ptxgen check {} --arch sm_80 -O3 --deny local-array,divergent-barrier,double-promotion
; STATUS: 1
define ptx_kernel void @loops_unevenly(i32 %n) {
entry:
  %i = alloca i32
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  store i32 %thread, ptr %i
  br label %loop
loop:
  call void @llvm.nvvm.barrier0()
  %old = load i32, ptr %i
  %new = add i32 %old, 32
  store i32 %new, ptr %i
  %more = icmp ult i32 %new, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

; A branch on the block, a bounds check within a branch that has ended, and a barrier for some warps.
define ptx_kernel void @is_uniform(ptr %p, i32 %n) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %is_low = icmp ult i32 %thread, 64
  br i1 %is_low, label %check, label %joined
check:
  call void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 1, i32 64)
  %is_bad = icmp uge i32 %thread, %n
  br i1 %is_bad, label %fail, label %joined
fail:
  call void @llvm.trap()
  unreachable
joined:
  %limit = load i32, ptr %p
  %is_early = icmp ult i32 %block, %limit
  br i1 %is_early, label %wait, label %end
wait:
  call void @llvm.nvvm.barrier0()
  br label %end
end:
  ret void
}

; The optimiser unrolls this loop, and the array is gone.
define ptx_kernel void @unrolls(ptr %p) {
entry:
  %array = alloca [4 x i32]
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %array, i32 %i
  store i32 %i, ptr %at
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %end
end:
  %all = load [4 x i32], ptr %array
  store [4 x i32] %all, ptr %p
  ret void
}

; A `double` that is given is meant.
define ptx_kernel void @promotes(ptr %p, float %x, double %factor) {
  %wide = fpext float %x to double
  %scaled = fmul double %wide, %factor
  %meant = fptrunc double %scaled to float
  store volatile float %meant, ptr %p
  ret void
}

; Halving is exact, so the optimiser does it in `float`.
define ptx_kernel void @halves(ptr %p, float %x) {
  %wide = fpext float %x to double
  %half = fmul double %wide, 0.5
  %y = fptrunc double %half to float
  store float %y, ptr %p
  ret void
}

; Numba checks the step of each `range`, and returns if it is zero. The first step is a constant in a variable, and the
; second is the same for all threads.
define ptx_kernel void @checks_steps(ptr %p, i64 %step) {
entry:
  %slot = alloca i64
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_first = icmp eq i32 %thread, 0
  br i1 %is_first, label %constant, label %joined
constant:
  store i64 1, ptr %slot
  %one = load i64, ptr %slot
  %is_never = icmp eq i64 %one, 0
  br i1 %is_never, label %dead, label %given
dead:
  ret void
given:
  %is_zero = icmp eq i64 %step, 0
  br i1 %is_zero, label %raise, label %joined, !prof !{!"branch_weights", i32 1, i32 99}
raise:
  ret void
joined:
  call void @llvm.nvvm.barrier0()
  ret void
}

; An unlikely return that depends on the thread still counts.
define ptx_kernel void @seldom_returns(i32 %n) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_out = icmp uge i32 %thread, %n
  br i1 %is_out, label %leave, label %wait, !prof !{!"branch_weights", i32 1, i32 2000}
leave:
  ret void
wait:
  call void @llvm.nvvm.barrier0()
  ret void
}
