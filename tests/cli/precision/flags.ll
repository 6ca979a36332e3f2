; RUN: ptxgen {}
; HAS: sqrt\.rn\.f32
; HAS: div\.rn\.f32
; HAS: mul\.rn\.f32
; LACKS: approx|ftz|fma
; RUN: ptxgen {} -O3
; HAS: sqrt\.rn\.f32
; LACKS: approx|ftz|fma
; RUN: ptxgen {} -O3 --ftz
; HAS: sqrt\.rn\.ftz\.f32
; HAS: div\.rn\.ftz\.f32
; RUN: ptxgen {} -O3 --approx-sqrt --approx-div
; HAS: sqrt\.approx\.f32
; HAS: div\.full\.f32
; RUN: ptxgen {} -mllvm -nvptx-prec-divf32=0
; HAS: div\.approx\.f32
; RUN: ptxgen {} --llvm-arg=-nvptx-prec-div32=0
; STATUS: 2
; RUN: ptxgen {} -nvptx-prec-divf32=0
; HAS: div\.approx\.f32
declare float @__nv_sqrtf(float)

define ptx_kernel void @k(float %x, float %y, ptr %p) {
  %root = call float @__nv_sqrtf(float %x)
  %ratio = fdiv float %root, %y
  %product = fmul float %ratio, %x
  %sum = fadd float %product, %y
  store float %sum, ptr %p
  ret void
}
