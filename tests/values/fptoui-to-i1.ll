; fptoui and fptosi to i1 become "the bits are 0": 0.0 gives 1, and 1.0 or -1.0 gives 0.
; rules: rewrite-conversion
; needs: conversion
; flags: --arch sm_60
; flags: --arch sm_90
; in: 0000803f 00000000 000080bf
; out: 01 00 01
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %in1 = getelementptr float, ptr %in, i64 1
  %in2 = getelementptr float, ptr %in, i64 2
  %one = load float, ptr %in
  %zero = load float, ptr %in1
  %minus_one = load float, ptr %in2
  %a = fptoui float %one to i1
  %b = fptoui float %zero to i1
  %c = fptosi float %minus_one to i1
  %x = zext i1 %a to i8
  %y = zext i1 %b to i8
  %z = zext i1 %c to i8
  %out1 = getelementptr i8, ptr %out, i64 1
  %out2 = getelementptr i8, ptr %out, i64 2
  store i8 %x, ptr %out
  store i8 %y, ptr %out1
  store i8 %z, ptr %out2
  ret void
}
