; sitofp of a true i1 to bfloat gives +1.0 from sm_90 on: it selects 1, not -1, before cvt.
; rules: rewrite-conversion
; needs: conversion
; flags: --arch sm_90
; in: 01
; out: 80bf
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i8, ptr %in
  %set = trunc i8 %x to i1
  %r = sitofp i1 %set to bfloat
  store bfloat %r, ptr %out
  ret void
}
