; An exact sdiv of i128 by a power of two is neither expanded nor made a shift.
; The value is from lli on the host.
; rules: rewrite-odd-width
; needs: odd-width
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: d0ffffffffffffffffffffffffffffff
; out: faffffffffffffffffffffffffffffff
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i128, ptr %in
  %r = sdiv exact i128 %x, 8
  store i128 %r, ptr %out
  ret void
}
