; What cannot work on a copy in the thread's own memory is refused at its line.
; RUN: ptxgen {}
; STATUS: 1
@tile = internal addrspace(3) global i32 undef
@returned = private constant ptr addrspace(3) @tile
@stored = private constant ptr addrspace(3) @tile
@exported = constant ptr addrspace(3) @tile

define ptr @escapes(ptr %p) {
  store ptr @stored, ptr %p
  ret ptr @returned
}

define void @keeps(ptr addrspace(1) byval(i32) %copy, ptr %p) {
  store ptr addrspace(1) %copy, ptr %p
  ret void
}
