; Without the rewrite: setp.eq against 0, which inverts the result: 00.
; The value is from lli on the host.
; rules: rewrite-conversion
; needs: conversion
; flags: --arch sm_80
; in: 003c
; out: 01
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load half, ptr %in
  %b = fptoui half %x to i1
  %w = zext i1 %b to i8
  store i8 %w, ptr %out
  ret void
}
