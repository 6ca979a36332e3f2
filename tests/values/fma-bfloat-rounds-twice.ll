; Before sm_80 `llvm.fma` on bfloat is done in float and rounded again. Here the product is a tie, which the tiny
; addend breaks, and float loses.
; rules: rewrite-conversion
; needs: conversion
; flags: --arch sm_60
; in: 883f883f 0100
; out: 913f
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %in1 = getelementptr bfloat, ptr %in, i64 1
  %in2 = getelementptr bfloat, ptr %in, i64 2
  %a = load bfloat, ptr %in
  %b = load bfloat, ptr %in1
  %c = load bfloat, ptr %in2
  %r = call bfloat @llvm.fma(bfloat %a, bfloat %b, bfloat %c)
  store bfloat %r, ptr %out
  ret void
}
