; RUN: ptxgen {} --arch sm_80
define double @scale(double %x, i32 %n) noinline {
  ret double %x
}

define ptx_kernel void @guesses(ptr %p) "nvvm.reqntid"="64,32" {
  %cut = call ptr asm "", "=r,0"(ptr %p)
  %r = call i32 @scale(i32 3)
  store i32 %r, ptr %cut
  ret void
}

; A shared address fits into 32 bits, and C calls a function without a prototype like this.
define ptx_kernel void @near_misses(ptr addrspace(3) %p, i8 %small) "nvvm.maxntid"="1024" {
  call void asm sideeffect "// $0 $1", "r,h"(ptr addrspace(3) %p, i8 %small)
  %r = call double (...) @scale(double 1.0, i32 2)
  ret void
}
