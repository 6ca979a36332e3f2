; `vprintf` formats as C does, and returns the number of its arguments.
;
; RUN: ptxgen run {} --kernel integers --arg i32[1]
; HAS: ^-1\|4294967295\|  \+42\|0x00ff\|-5000000000\|-1\|65535\|017\|007 \|\n
; HAS: \[0\] +9\n
; RUN: ptxgen run {} --kernel floats --arg i32[1]
; HAS: ^1\.500000\|2\|-1\.25e\+02\|1e-05\|100000\|0x1\.8p\+0\|inf\|-002\.5\|\n
; RUN: ptxgen run {} --kernel texts --arg i32[1]
; HAS: ^été\|  é\|A  \|   7\|100%\|\(null\)\|\nargument 0
; RUN: ptxgen run {} --kernel unended --arg i32[1]
; STATUS: 1
; RUN: ptxgen run {} --kernel too_few --arg i32[1]
; STATUS: 1
declare i32 @vprintf(ptr, ptr)
@summer = private constant [6 x i8] c"\C3\A9t\C3\A9\00"
@letters = private constant [2 x i8] c"ab"

@integers.format = private constant [44 x i8] c"%d|%u|%+5i|%#06x|%lld|%hhd|%hu|%#o|%-4.3d|\0A\00"
define ptx_kernel void @integers(ptr %out) {
  %list = alloca { i32, i32, i32, i32, i64, i32, i32, i32, i32 }
  store { i32, i32, i32, i32, i64, i32, i32, i32, i32 } { i32 -1, i32 -1, i32 42, i32 255, i64 -5000000000, i32 255, i32 -1, i32 15, i32 7 }, ptr %list
  %n = call i32 @vprintf(ptr @integers.format, ptr %list)
  store i32 %n, ptr %out
  ret void
}

@floats.format = private constant [34 x i8] c"%f|%.0f|%.2e|%g|%g|%a|%f|%06.1f|\0A\00"
define ptx_kernel void @floats(ptr %out) {
  %list = alloca { double, double, double, double, double, double, double, double }
  store { double, double, double, double, double, double, double, double } { double 1.5, double 2.5, double -125.0, double 1.0e-5, double 1.0e5, double 1.5, double 0x7FF0000000000000, double -2.5 }, ptr %list
  %n = call i32 @vprintf(ptr @floats.format, ptr %list)
  store i32 %n, ptr %out
  ret void
}

@texts.format = private constant [28 x i8] c"%s|%4.2s|%-3c|%*d|100%%|%s|\00"
define ptx_kernel void @texts(ptr %out) {
  %list = alloca { ptr, ptr, i32, i32, i32, ptr }
  store { ptr, ptr, i32, i32, i32, ptr } { ptr @summer, ptr @summer, i32 65, i32 4, i32 7, ptr null }, ptr %list
  %n = call i32 @vprintf(ptr @texts.format, ptr %list)
  store i32 %n, ptr %out
  ret void
}

@unended.format = private constant [3 x i8] c"%s\00"
define ptx_kernel void @unended(ptr %out) {
  %list = alloca { ptr }
  store { ptr } { ptr @letters }, ptr %list
  %n = call i32 @vprintf(ptr @unended.format, ptr %list)
  store i32 %n, ptr %out
  ret void
}

@too_few.format = private constant [10 x i8] c"%lld %lld\00"
define ptx_kernel void @too_few(ptr %out) {
  %list = alloca { i64 }
  store { i64 } { i64 1 }, ptr %list
  %n = call i32 @vprintf(ptr @too_few.format, ptr %list)
  store i32 %n, ptr %out
  ret void
}
