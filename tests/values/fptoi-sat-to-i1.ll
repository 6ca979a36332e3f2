; Without the rewrite: both results are inverted.
; rules: rewrite-conversion
; needs: conversion
; flags: --arch sm_60
; flags: --arch sm_90
; in: 0000803f00000000
; out: 0100
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %y.at = getelementptr i8, ptr %in, i64 4
  %y = load float, ptr %y.at
  %a = call i1 @llvm.fptoui.sat(float %x)
  %b = call i1 @llvm.fptosi.sat(float %y)
  %p = zext i1 %a to i8
  %q = zext i1 %b to i8
  store i8 %p, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 1
  store i8 %q, ptr %out1
  ret void
}
