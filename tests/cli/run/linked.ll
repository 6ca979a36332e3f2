; IR and PTX call each other and share variables. Each keeps its private names.
;
; RUN: ptxgen run {} inputs/scale.ptx --arg i32[1]
; HAS: \[0\] +607\n
; RUN: ptxgen run {} --arg i32[1]
; STATUS: 1
; RUN: ptxgen run {} inputs/scale.ptx --arg null
; STATUS: 1

@factor = external addrspace(1) global i32
@private = internal addrspace(1) global i32 7

declare void @scale(ptr, i32)

define i32 @offset() {
  %x = load volatile i32, ptr addrspace(1) @private
  ret i32 %x
}

define ptx_kernel void @k(ptr %out) {
  store i32 3, ptr addrspace(1) @factor
  call void @scale(ptr %out, i32 2)
  ret void
}
