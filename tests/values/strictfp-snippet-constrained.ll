; Without the rewrite: the result is inverted. The new code must not become constrained intrinsics.
; rules: rewrite-conversion
; needs: conversion
; flags: --arch sm_60
; in: 0000803f
; out: 01
define ptx_kernel void @k(ptr %in, ptr %out) strictfp {
  %x = load float, ptr %in
  %a = fptoui float %x to i1
  %p = zext i1 %a to i8
  store i8 %p, ptr %out
  ret void
}
