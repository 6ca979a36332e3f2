; Each argument lies at its natural alignment.
; rules: rewrite-variadic
; needs: variadic
; flags: --arch sm_60
; in: 07 00 00 00
; out: 07 00 00 00 09 00 00 00 00 00 00 00 00 00 f8 3f 03 00 00 00 00 00 00 00
define void @take(ptr %out, ...) noinline {
  %list = alloca ptr
  call void @llvm.va_start(ptr %list)
  %word = va_arg ptr %list, i32
  %real = va_arg ptr %list, double
  %pair = va_arg ptr %list, { i32, i64 }
  call void @llvm.va_end(ptr %list)
  %small = extractvalue { i32, i64 } %pair, 0
  %large = extractvalue { i32, i64 } %pair, 1
  %a = insertvalue { i32, i32, double, i64 } poison, i32 %word, 0
  %b = insertvalue { i32, i32, double, i64 } %a, i32 %small, 1
  %c = insertvalue { i32, i32, double, i64 } %b, double %real, 2
  %d = insertvalue { i32, i32, double, i64 } %c, i64 %large, 3
  store { i32, i32, double, i64 } %d, ptr %out
  ret void
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i32, ptr %in
  call void (ptr, ...) @take(ptr %out, i32 %x, double 1.5, { i32, i64 } { i32 9, i64 3 })
  ret void
}
