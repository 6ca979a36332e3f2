; RUN: ptxgen run {}
; HAS: ^200 -56 1 -1\n$
; RUN: ptxgen run {} -O3
; HAS: ^200 -56 1 -1\n$
@format = private constant [13 x i8] c"%u %d %d %d\0A\00"
declare i32 @printf(ptr, ...)
define ptx_kernel void @k() {
  call i32 (ptr, ...) @printf(ptr @format, i8 zeroext 200, i8 signext 200, i1 true, i1 signext true)
  ret void
}
