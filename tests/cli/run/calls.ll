; Calls of each kind, from lanes that go different ways.
;
; RUN: ptxgen run {} --arch sm_90 --kernel recursive --block 8 --arg i32[8]
; HAS: \[0\] +0 +1 +1 +2 +3 +5 +8 +13\n
; RUN: ptxgen run {} --arch sm_90 --kernel indirect --block 4 --arg i32[4]
; HAS: \[0\] +100 +-1 +102 +-3\n
; RUN: ptxgen run {} --arch sm_90 --kernel variadic --arg i32[1]
; HAS: \[0\] +4321\n
; RUN: ptxgen run {} --arch sm_90 --kernel aggregates --arg i32[4]
; HAS: \[0\] +3 +-2 +1 +-1\n
; RUN: ptxgen run {} --arch sm_90 --kernel frames --block 3 --arg i32[3]
; HAS: \[0\] +0 +1 +3\n
; RUN: ptxgen run {} --arch sm_90 --kernel stack --block 3 --arg i32[3]
; HAS: \[0\] +0 +1 +2\n

define i32 @fibonacci(i32 %n) noinline {
  %small = icmp ult i32 %n, 2
  br i1 %small, label %done, label %deeper
deeper:
  %n1 = sub i32 %n, 1
  %n2 = sub i32 %n, 2
  %a = call i32 @fibonacci(i32 %n1)
  %b = call i32 @fibonacci(i32 %n2)
  %sum = add i32 %a, %b
  ret i32 %sum
done:
  ret i32 %n
}

define ptx_kernel void @recursive(ptr %out) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr i32, ptr %out, i32 %t
  %f = call i32 @fibonacci(i32 %t)
  store i32 %f, ptr %own
  ret void
}

define i32 @raise(i32 %x) {
  %y = add i32 %x, 100
  ret i32 %y
}

define i32 @negate(i32 %x) {
  %y = sub i32 0, %x
  ret i32 %y
}

@methods = global [2 x ptr] [ptr @raise, ptr @negate]

define ptx_kernel void @indirect(ptr %out) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr i32, ptr %out, i32 %t
  %which = and i32 %t, 1
  %slot = getelementptr ptr, ptr @methods, i32 %which
  %method = load ptr, ptr %slot
  %y = call i32 %method(i32 %t)
  store i32 %y, ptr %own
  ret void
}

; It reads its arguments through the pointer in the list, as clang does.
define i32 @total(i32 %first, ...) noinline {
  %list = alloca ptr
  call void @llvm.va_start(ptr %list)
  %rest = load ptr, ptr %list
  %all = load { i32, double, i64 }, ptr %rest
  %a = extractvalue { i32, double, i64 } %all, 0
  %b = extractvalue { i32, double, i64 } %all, 1
  %c = extractvalue { i32, double, i64 } %all, 2
  call void @llvm.va_end(ptr %list)
  %b32 = fptosi double %b to i32
  %c32 = trunc i64 %c to i32
  %x = add i32 %first, %a
  %y = add i32 %x, %b32
  %z = add i32 %y, %c32
  ret i32 %z
}

define ptx_kernel void @variadic(ptr %out) {
  %sum = call i32 (i32, ...) @total(i32 1, i32 20, double 300.0, i64 4000)
  store i32 %sum, ptr %out
  ret void
}

; It changes its copy of the array, and not the caller's.
define { i8, i64, <2 x i16> } @mix(ptr byval([2 x i32]) %copy, { i8, i16 } %pair) noinline {
  %old = load i32, ptr %copy
  store volatile i32 99, ptr %copy
  %byte = extractvalue { i8, i16 } %pair, 0
  %half = extractvalue { i8, i16 } %pair, 1
  %long = sext i32 %old to i64
  %vector = insertelement <2 x i16> zeroinitializer, i16 %half, i32 1
  %r0 = insertvalue { i8, i64, <2 x i16> } poison, i8 %byte, 0
  %r1 = insertvalue { i8, i64, <2 x i16> } %r0, i64 %long, 1
  %r2 = insertvalue { i8, i64, <2 x i16> } %r1, <2 x i16> %vector, 2
  ret { i8, i64, <2 x i16> } %r2
}

define ptx_kernel void @aggregates(ptr %out) {
  store i32 -2, ptr %out
  %r = call { i8, i64, <2 x i16> } @mix(ptr byval([2 x i32]) %out, { i8, i16 } { i8 3, i16 1 })
  %kept = load i32, ptr %out
  %byte = extractvalue { i8, i64, <2 x i16> } %r, 0
  %long = extractvalue { i8, i64, <2 x i16> } %r, 1
  %vector = extractvalue { i8, i64, <2 x i16> } %r, 2
  %half = extractelement <2 x i16> %vector, i32 1
  %high = ashr i64 %long, 32
  %e0 = zext i8 %byte to i32
  %e2 = zext i16 %half to i32
  %e3 = trunc i64 %high to i32
  %v0 = insertelement <4 x i32> poison, i32 %e0, i32 0
  %v1 = insertelement <4 x i32> %v0, i32 %kept, i32 1
  %v2 = insertelement <4 x i32> %v1, i32 %e2, i32 2
  %v3 = insertelement <4 x i32> %v2, i32 %e3, i32 3
  store <4 x i32> %v3, ptr %out
  ret void
}

; Each call adds its own variable to its caller's.
define void @triangle(i32 %n, ptr %sum) noinline {
  %mine = alloca i32
  store volatile i32 %n, ptr %mine
  %more = icmp ne i32 %n, 0
  br i1 %more, label %deeper, label %done
deeper:
  %less = sub i32 %n, 1
  call void @triangle(i32 %less, ptr %mine)
  br label %done
done:
  %a = load i32, ptr %mine
  %b = load i32, ptr %sum
  %c = add i32 %a, %b
  store i32 %c, ptr %sum
  ret void
}

define ptx_kernel void @frames(ptr %out) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr i32, ptr %out, i32 %t
  call void @triangle(i32 %t, ptr %own)
  ret void
}

; Without `stackrestore` this would take a megabyte.
define ptx_kernel void @stack(ptr %out) {
entry:
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr i32, ptr %out, i32 %t
  %count = add i32 %t, 1024
  br label %again
again:
  %round = phi i32 [ 0, %entry ], [ %next, %again ]
  %top = call ptr @llvm.stacksave()
  %array = alloca i32, i32 %count, align 16
  %last = getelementptr [1024 x i32], ptr %array, i32 0, i32 1023
  %past = getelementptr i32, ptr %last, i32 %t
  store volatile i32 %t, ptr %past
  %back = load volatile i32, ptr %past
  store i32 %back, ptr %own
  call void @llvm.stackrestore(ptr %top)
  %next = add i32 %round, 1
  %more = icmp ult i32 %next, 256
  br i1 %more, label %again, label %done
done:
  ret void
}
