; Notes and warnings are shown only for what the kernel can reach, also once that has been inlined.
;
; RUN: ptxgen run {} --kernel plain --arg f32[1]
; RUN: ptxgen run {} --kernel plain --arg f32[1] --deny double-promotion
; RUN: ptxgen run {} --kernel calls --arg f32[1]
; RUN: ptxgen run {} --kernel calls --arg f32[1] -O3
; RUN: ptxgen run {} --kernel calls --arg f32[1] --deny double-promotion
; STATUS: 1

define ptx_kernel void @plain(ptr %out) {
  store float 1.0, ptr %out
  ret void
}

define ptx_kernel void @calls(ptr %out) {
  %old = load float, ptr %out
  %new = call float @tenth(float %old)
  store float %new, ptr %out
  ret void
}

define float @tenth(float %x) {
  %wide = fpext float %x to double
  %product = fmul double %wide, 0.1
  %narrow = fptrunc double %product to float
  ret float %narrow
}
