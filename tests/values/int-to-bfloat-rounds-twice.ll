; Before sm_90 an integer goes to bfloat through float, and is rounded twice. 2^29 + 2^21 + 1 lies above the tie.
;
; rules: rewrite-conversion
; needs: conversion
; flags: --arch sm_60
; flags: --arch sm_80
; in: 01002020
; out: 014e 014e
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i32, ptr %in
  %s = sitofp i32 %x to bfloat
  %wide = zext i32 %x to i64
  %u = uitofp i64 %wide to bfloat
  store bfloat %s, ptr %out
  %o1 = getelementptr bfloat, ptr %out, i64 1
  store bfloat %u, ptr %o1
  ret void
}
