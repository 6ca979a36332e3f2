; Math on poison gives poison, and the kernel goes on. The functions that do that math branch on their operands, and
; the optimiser sees that the sum overflows only once it has inlined them.
; flags: --arch sm_80
; rules: rewrite-math rewrite-remainder rewrite-sign
; needs: math
; in: 000000000000f03f
; out: 000000000000f03f
@sink = internal addrspace(3) global double undef

define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load double, ptr %in
  %large = fadd fast double %x, 0x7FEFFFFFFFFFFFFF
  %triple = fmul fast double %large, 3.0
  %sum = fadd fast double %triple, 0x7FEFFFFFFFFFFFFF
  %poison = fmul fast double %sum, %x
  %power = call fast double @llvm.pow(double %poison, double 1.0)
  store volatile double %power, ptr addrspace(3) @sink
  %rest = frem double %poison, %x
  store volatile double %rest, ptr addrspace(3) @sink
  store double %x, ptr %out
  ret void
}
