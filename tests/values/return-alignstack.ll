; LowerReturn ignores alignstack on the result, and stores a vector into a .param of less alignment.
; The value is from lli on the host.
; rules: rewrite-by-value
; needs: by-value-alignment
; lacks: .align 4 .b8 func_retval0
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 01080f161d242b323940474e555c636a71787f868d949ba2a9b0b7bec5ccd3dae1e8eff6fd040b121920272e353c434a51585f666d747b828990979ea5acb3ba
; out: 01080f161d242b323940474e555c636a
define internal alignstack(4) { i32, i32, i32, i32 } @f(ptr %p) noinline {
  %v = load { i32, i32, i32, i32 }, ptr %p
  ret { i32, i32, i32, i32 } %v
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %r = call alignstack(4) { i32, i32, i32, i32 } @f(ptr %in)
  store { i32, i32, i32, i32 } %r, ptr %out
  ret void
}
