; A guard on an i64 count of an i32 shift, and on an i32 count of an i16 shift.
; https://github.com/llvm/llvm-project/pull/201165
; The value is from lli on the host.
; rules: rewrite-shift
; needs: shift
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 05000000000000000100000001000000
; out: 00000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i32, ptr %in
  %n.at = getelementptr i8, ptr %in, i64 8
  %n = load i64, ptr %n.at
  %ok = icmp ult i64 %n, 32
  %t = trunc i64 %n to i32
  %s = shl i32 %x, %t
  %r = select i1 %ok, i32 %s, i32 0
  store i32 %r, ptr %out
  ret void
}
