; Right code that comes near the ends of its local variables draws no finding, although each has its own bounds.
;
; RUN: ptxgen {} --arch sm_80
; HAS: (?s)\.entry widened.*ld\.local\.(b64|v4\.b16|v2\.b32).*\.entry scalars
; RUN: ptxgen run {} --arch sm_80 --kernel down --arg 4 --arg i32[1]
; HAS: (?m)\[0\] +10$
; RUN: ptxgen run {} --arch sm_80 --kernel down --arg 4 --arg i32[1] -O0
; HAS: (?m)\[0\] +10$
; RUN: ptxgen run {} --arch sm_80 --kernel down --arg 4 --arg i32[1] -O3
; HAS: (?m)\[0\] +10$
; RUN: ptxgen run {} --arch sm_80 --kernel by_value --arg 2 --arg i32[1]
; HAS: (?m)\[0\] +35$
; RUN: ptxgen run {} --arch sm_80 --kernel by_value --arg 2 --arg i32[1] -O0
; HAS: (?m)\[0\] +35$
; RUN: ptxgen run {} --arch sm_80 --kernel by_value --arg 2 --arg i32[1] -O3
; HAS: (?m)\[0\] +35$
; RUN: ptxgen run {} --arch sm_80 --kernel variadic --arg 3 --arg i32[1]
; HAS: (?m)\[0\] +60$
; RUN: ptxgen run {} --arch sm_80 --kernel variadic --arg 3 --arg i32[1] -O0
; HAS: (?m)\[0\] +60$
; RUN: ptxgen run {} --arch sm_80 --kernel variadic --arg 3 --arg i32[1] -O3
; HAS: (?m)\[0\] +60$
; RUN: ptxgen run {} --arch sm_80 --kernel aligned --arg 2 --arg i32[1]
; HAS: (?m)\[0\] +5$
; RUN: ptxgen run {} --arch sm_80 --kernel aligned --arg 2 --arg i32[1] -O0
; HAS: (?m)\[0\] +5$
; RUN: ptxgen run {} --arch sm_80 --kernel aligned --arg 2 --arg i32[1] -O3
; HAS: (?m)\[0\] +5$
; RUN: ptxgen run {} --arch sm_80 --kernel dynamic --arg 5 --arg i32[1]
; HAS: (?m)\[0\] +11$
; RUN: ptxgen run {} --arch sm_80 --kernel dynamic --arg 5 --arg i32[1] -O0
; HAS: (?m)\[0\] +11$
; RUN: ptxgen run {} --arch sm_80 --kernel dynamic --arg 5 --arg i32[1] -O3
; HAS: (?m)\[0\] +11$
; RUN: ptxgen run {} --arch sm_80 --kernel widened --arg 0 --arg i32[1]
; HAS: (?m)\[0\] +6$
; RUN: ptxgen run {} --arch sm_80 --kernel widened --arg 0 --arg i32[1] -O0
; HAS: (?m)\[0\] +6$
; RUN: ptxgen run {} --arch sm_80 --kernel widened --arg 0 --arg i32[1] -O3
; HAS: (?m)\[0\] +6$
; RUN: ptxgen run {} --arch sm_80 --kernel scalars --arg 4 --arg i32[1]
; HAS: (?m)\[0\] +12$
; RUN: ptxgen run {} --arch sm_80 --kernel scalars --arg 4 --arg i32[1] -O0
; HAS: (?m)\[0\] +12$
; RUN: ptxgen run {} --arch sm_80 --kernel scalars --arg 4 --arg i32[1] -O3
; HAS: (?m)\[0\] +12$
; RUN: ptxgen run {} --arch sm_80 --kernel recursive --arg 6 --arg i32[1]
; HAS: (?m)\[0\] +21$
; RUN: ptxgen run {} --arch sm_80 --kernel recursive --arg 6 --arg i32[1] -O0
; HAS: (?m)\[0\] +21$
; RUN: ptxgen run {} --arch sm_80 --kernel recursive --arg 6 --arg i32[1] -O3
; HAS: (?m)\[0\] +21$
target triple = "nvptx64-nvidia-cuda"

; Counts down from one past the end to one before the start.
define i32 @sum_down(ptr %start, ptr %end) noinline {
entry:
  %before = getelementptr i32, ptr %start, i32 -1
  %last = getelementptr i32, ptr %end, i32 -1
  br label %loop
loop:
  %at = phi ptr [%last, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %item = load i32, ptr %at
  %more = add i32 %sum, %item
  %next = getelementptr i32, ptr %at, i32 -1
  %is_done = icmp eq ptr %next, %before
  br i1 %is_done, label %done, label %loop
done:
  ret i32 %more
}

; The end of `%a` is where `%b` starts in the depot.
define ptx_kernel void @down(i32 %unused, ptr %out) {
  %a = alloca [4 x i32]
  %b = alloca [4 x i32]
  store [4 x i32] [i32 1, i32 2, i32 3, i32 4], ptr %a
  store volatile i32 100, ptr %b
  %end = getelementptr i32, ptr %a, i32 4
  %sum = call i32 @sum_down(ptr %a, ptr %end)
  store i32 %sum, ptr %out
  ret void
}

define i32 @change_copy(ptr byval([3 x i32]) %copy, i32 %index) noinline {
  %own = alloca i32
  store volatile i32 5, ptr %own
  %at = getelementptr i32, ptr %copy, i32 %index
  %old = load i32, ptr %at
  %added = load volatile i32, ptr %own
  %new = add i32 %old, %added
  store volatile i32 %new, ptr %at
  %result = load volatile i32, ptr %at
  ret i32 %result
}

define ptx_kernel void @by_value(i32 %index, ptr %out) {
  %original = alloca [3 x i32]
  store [3 x i32] [i32 10, i32 20, i32 30], ptr %original
  %result = call i32 @change_copy(ptr byval([3 x i32]) %original, i32 %index)
  store i32 %result, ptr %out
  ret void
}

define i32 @sum_of(i32 %count, ...) noinline {
entry:
  %list = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  br label %loop
loop:
  %left = phi i32 [%count, %entry], [%fewer, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %item = va_arg ptr %list, i32
  %more = add i32 %sum, %item
  %fewer = sub i32 %left, 1
  %is_done = icmp eq i32 %fewer, 0
  br i1 %is_done, label %done, label %loop
done:
  call void @llvm.va_end.p0(ptr %list)
  ret i32 %more
}

define ptx_kernel void @variadic(i32 %count, ptr %out) {
  %sum = call i32 (i32, ...) @sum_of(i32 %count, i32 10, i32 20, i32 30)
  store i32 %sum, ptr %out
  ret void
}

define i32 @low_bits(ptr %pointer) noinline {
  %address = ptrtoint ptr %pointer to i32
  %bits = and i32 %address, 255
  ret i32 %bits
}

; LLVM adds to an aligned address with `or`.
define ptx_kernel void @aligned(i32 %index, ptr %out) {
  %byte = alloca i8
  %wide = alloca [3 x i32], align 256
  store volatile i8 1, ptr %byte
  %at = getelementptr i32, ptr %wide, i32 %index
  store volatile i32 5, ptr %at
  %last = getelementptr i32, ptr %wide, i32 2
  %item = load volatile i32, ptr %last
  %bits = call i32 @low_bits(ptr %wide)
  %sum = add i32 %item, %bits
  store i32 %sum, ptr %out
  ret void
}

define ptx_kernel void @dynamic(i32 %length, ptr %out) {
  %before = alloca [2 x i32]
  %after = alloca [2 x i32]
  store [2 x i32] [i32 1, i32 2], ptr %before
  store volatile i32 100, ptr %after
  %top = call ptr @llvm.stacksave.p0()
  %items = alloca i32, i32 %length
  %end = getelementptr i32, ptr %items, i32 %length
  %last = getelementptr i32, ptr %end, i32 -1
  store i32 8, ptr %last
  %item = call i32 @sum_down(ptr %last, ptr %end)
  call void @llvm.stackrestore.p0(ptr %top)
  %before_end = getelementptr i32, ptr %before, i32 2
  %fixed = call i32 @sum_down(ptr %before, ptr %before_end)
  %sum = add i32 %item, %fixed
  store i32 %sum, ptr %out
  ret void
}

define void @fill_three(ptr %array) noinline {
  store [3 x i16] [i16 1, i16 2, i16 3], ptr %array
  ret void
}

; The load becomes one of four elements, of which the last is `%next`.
define ptx_kernel void @widened(i32 %unused, ptr %out) {
  %three = alloca [3 x i16], align 8
  %next = alloca i16
  store volatile i16 100, ptr %next
  call void @fill_three(ptr %three)
  %items = load <3 x i16>, ptr %three, align 8
  %sum = call i16 @llvm.vector.reduce.add.v3i16(<3 x i16> %items)
  store i16 %sum, ptr %out
  ret void
}

; Each address is `%SP` plus one number, and an array stands between the scalars. `%y` is more aligned than `%x`.
define ptx_kernel void @scalars(i32 %n, ptr %out) noinline optnone {
  %flag = alloca i8
  %array = alloca [2 x i32]
  %x = alloca i32
  %y = alloca i64
  %pair = alloca [2 x i32]
  store i8 1, ptr %flag
  store i32 %n, ptr %x
  store i64 3, ptr %y
  store i32 1, ptr %array
  %second = getelementptr i32, ptr %array, i32 1
  store i32 2, ptr %second
  %of_pair = getelementptr i32, ptr %pair, i32 1
  store i32 2, ptr %of_pair
  %end = getelementptr i32, ptr %array, i32 2
  %a = call i32 @sum_down(ptr %array, ptr %end)
  %b = load i32, ptr %x
  %c = load i32, ptr %y
  %d = load i32, ptr %of_pair
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %sum = add i32 %ab, %cd
  store i32 %sum, ptr %out
  ret void
}

; Each call adds to a variable of its caller.
define void @add_up(ptr %total, i32 %n) noinline {
  %inner = alloca i32
  %own = alloca i32
  store i32 0, ptr %inner
  store volatile i32 %n, ptr %own
  %is_last = icmp eq i32 %n, 0
  br i1 %is_last, label %add, label %descend
descend:
  %fewer = sub i32 %n, 1
  call void @add_up(ptr %inner, i32 %fewer)
  br label %add
add:
  %below = load i32, ptr %inner
  %here = load volatile i32, ptr %own
  %sum = add i32 %below, %here
  store i32 %sum, ptr %total
  ret void
}

define ptx_kernel void @recursive(i32 %n, ptr %out) {
  call void @add_up(ptr %out, i32 %n)
  ret void
}
