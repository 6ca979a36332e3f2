; Near misses: no rewrite may fire on these.
;
; RUN: ptxgen {} --strict --arch sm_80
; LACKS: isspacep
; HAS: neg\.f32
; HAS: max\.f32
; RUN: ptxgen {} --strict --arch sm_80 -O3

; No address of the stack gets here, though one escapes elsewhere.
define void @count(ptr %p) noinline {
  %old = atomicrmw add ptr %p, i32 1 syncscope("device") monotonic
  ret void
}

; Shared memory needs no scope and keeps subnormal numbers, a large term is exact, and `nand` is a loop of `cmpxchg`.
define ptx_kernel void @adds(ptr addrspace(1) %p, ptr addrspace(3) %tile, float %x) {
  atomicrmw fadd ptr addrspace(3) %tile, float %x monotonic
  atomicrmw fadd ptr addrspace(1) %p, float 1.0 syncscope("device") monotonic
  atomicrmw fadd ptr addrspace(1) %p, float %x syncscope("device") monotonic, !atomic.ignore.denormal.mode !{}
  atomicrmw nand ptr addrspace(1) %p, i32 1 monotonic
  ret void
}

; None of these operands is a NaN, and `.ftz` flushes no `double`.
define void @signs(ptr %out, float nofpclass(nan) %number, i32 %count, float %x) {
  %size = call float @llvm.fabs(float %number)
  store volatile float %size, ptr %out
  %product = fmul nnan float %x, %x
  %product.size = call float @llvm.fabs(float %product)
  store volatile float %product.size, ptr %out
  %whole = sitofp i32 %count to double
  %bits = bitcast double %whole to i64
  %flipped = xor i64 %bits, u0x8000000000000000
  %opposite = bitcast i64 %flipped to double
  store volatile double %opposite, ptr %out
  ret void
}

define double @flushing(double %x, float nofpclass(nan sub) %y, ptr %out) "denormal-fp-math-f32"="preserve-sign" {
  %opposite = fneg float %y
  store float %opposite, ptr %out
  %r = fneg nnan double %x
  ret double %r
}

; The first does not depend on the warp, and the second says that it does.
define i32 @assembly() {
  %lane = call i32 asm "mov.u32 $0, %laneid; // no bar, no vote", "=r"()
  %mask = call i32 asm sideeffect "activemask.b32 $0;", "=r"() convergent
  %r = add i32 %lane, %mask
  ret i32 %r
}

define ptx_kernel void @k(ptr %p, ptr %q, float %x, i32 %i, i32 %n) {
entry:
  %slot = alloca i32
  store volatile ptr %slot, ptr %q
  call void @count(ptr %p)
  %negated = fneg float %x
  %sine = call float @llvm.nvvm.sin.approx.f(float %negated)
  %is_positive = fcmp ogt float %sine, 0.0
  %rectified = select i1 %is_positive, float %sine, float 0.0
  %here = getelementptr inbounds float, ptr %p, i32 %i
  store float %rectified, ptr %here
  %j = add nsw i32 %i, %n
  %there = getelementptr inbounds float, ptr %p, i32 %j
  store float %x, ptr %there
  br label %loop
loop:
  %turn = phi i32 [ 0, %entry ], [ %next, %loop ]
  %scratch = alloca i32
  store volatile i32 %turn, ptr %scratch
  %next = add i32 %turn, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
