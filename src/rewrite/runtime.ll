; The functions of `string.h` and `ctype.h`, and complex multiplication and division, for `library_call.rs`. Only those
; that a module calls are linked. No rewrite of the first round sees them, so they keep to what the backend gets right.

; Searching

; The index of the first of `limit` bytes that is `byte` or, if `stops` is set, NUL. Without one, `limit`.
define internal i64 @__ptxgen_find(ptr %s, i8 %byte, i1 %stops, i64 %limit) nounwind {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %look ]
  %more = icmp ult i64 %i, %limit
  br i1 %more, label %look, label %end
look:
  %at = getelementptr i8, ptr %s, i64 %i
  %x = load i8, ptr %at
  %next = add i64 %i, 1
  %is_it = icmp eq i8 %x, %byte
  %is_nul = icmp eq i8 %x, 0
  %is_end = and i1 %is_nul, %stops
  %is_done = or i1 %is_it, %is_end
  br i1 %is_done, label %end, label %test
end:
  ret i64 %i
}

define i64 @__ptxgen_strnlen(ptr %s, i64 %n) nounwind {
  %r = call i64 @__ptxgen_find(ptr %s, i8 0, i1 false, i64 %n)
  ret i64 %r
}

define i64 @__ptxgen_strlen(ptr %s) nounwind {
  %r = call i64 @__ptxgen_find(ptr %s, i8 0, i1 false, i64 -1)
  ret i64 %r
}

define ptr @__ptxgen_memchr(ptr %s, i32 %c, i64 %n) nounwind {
  %byte = trunc i32 %c to i8
  %i = call i64 @__ptxgen_find(ptr %s, i8 %byte, i1 false, i64 %n)
  %at = getelementptr i8, ptr %s, i64 %i
  %is_found = icmp ult i64 %i, %n
  %r = select i1 %is_found, ptr %at, ptr null
  ret ptr %r
}

define ptr @__ptxgen_memrchr(ptr %s, i32 %c, i64 %n) nounwind {
entry:
  %byte = trunc i32 %c to i8
  br label %test
test:
  %left = phi i64 [ %n, %entry ], [ %i, %look ]
  %more = icmp ne i64 %left, 0
  br i1 %more, label %look, label %end
look:
  %i = sub i64 %left, 1
  %at = getelementptr i8, ptr %s, i64 %i
  %x = load i8, ptr %at
  %is_it = icmp eq i8 %x, %byte
  br i1 %is_it, label %end, label %test
end:
  %r = phi ptr [ null, %test ], [ %at, %look ]
  ret ptr %r
}

define ptr @__ptxgen_strchrnul(ptr %s, i32 %c) nounwind {
  %byte = trunc i32 %c to i8
  %i = call i64 @__ptxgen_find(ptr %s, i8 %byte, i1 true, i64 -1)
  %r = getelementptr i8, ptr %s, i64 %i
  ret ptr %r
}

define ptr @__ptxgen_strchr(ptr %s, i32 %c) nounwind {
  %at = call ptr @__ptxgen_strchrnul(ptr %s, i32 %c)
  %x = load i8, ptr %at
  %byte = trunc i32 %c to i8
  %is_found = icmp eq i8 %x, %byte
  %r = select i1 %is_found, ptr %at, ptr null
  ret ptr %r
}

define ptr @__ptxgen_strrchr(ptr %s, i32 %c) nounwind {
  %length = call i64 @__ptxgen_strlen(ptr %s)
  %n = add i64 %length, 1
  %r = call ptr @__ptxgen_memrchr(ptr %s, i32 %c, i64 %n)
  ret ptr %r
}

; How many characters at the start of `s` are in `set`, or are not.
define internal i64 @__ptxgen_span(ptr %s, ptr %set, i1 %wants_members) nounwind {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %look ]
  %at = getelementptr i8, ptr %s, i64 %i
  %x = load i8, ptr %at
  %more = icmp ne i8 %x, 0
  br i1 %more, label %look, label %end
look:
  %c = zext i8 %x to i32
  %found = call ptr @__ptxgen_strchr(ptr %set, i32 %c)
  %is_member = icmp ne ptr %found, null
  %is_done = xor i1 %is_member, %wants_members
  %next = add i64 %i, 1
  br i1 %is_done, label %end, label %test
end:
  ret i64 %i
}

define i64 @__ptxgen_strspn(ptr %s, ptr %set) nounwind {
  %r = call i64 @__ptxgen_span(ptr %s, ptr %set, i1 true)
  ret i64 %r
}

define i64 @__ptxgen_strcspn(ptr %s, ptr %set) nounwind {
  %r = call i64 @__ptxgen_span(ptr %s, ptr %set, i1 false)
  ret i64 %r
}

define ptr @__ptxgen_strpbrk(ptr %s, ptr %set) nounwind {
  %i = call i64 @__ptxgen_span(ptr %s, ptr %set, i1 false)
  %at = getelementptr i8, ptr %s, i64 %i
  %x = load i8, ptr %at
  %is_found = icmp ne i8 %x, 0
  %r = select i1 %is_found, ptr %at, ptr null
  ret ptr %r
}

define ptr @__ptxgen_memmem(ptr %s, i64 %n, ptr %part, i64 %size) nounwind {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %look ]
  %reach = add i64 %i, %size
  %more = icmp ule i64 %reach, %n
  br i1 %more, label %look, label %end
look:
  %at = getelementptr i8, ptr %s, i64 %i
  %order = call i32 @__ptxgen_memcmp(ptr %at, ptr %part, i64 %size)
  %is_it = icmp eq i32 %order, 0
  %next = add i64 %i, 1
  br i1 %is_it, label %end, label %test
end:
  %r = phi ptr [ null, %test ], [ %at, %look ]
  ret ptr %r
}

define ptr @__ptxgen_strstr(ptr %s, ptr %part) nounwind {
  %n = call i64 @__ptxgen_strlen(ptr %s)
  %size = call i64 @__ptxgen_strlen(ptr %part)
  %r = call ptr @__ptxgen_memmem(ptr %s, i64 %n, ptr %part, i64 %size)
  ret ptr %r
}

; Comparing

define internal i32 @__ptxgen_character(ptr %s, i64 %i, i1 %ignores_case) nounwind alwaysinline {
  %at = getelementptr i8, ptr %s, i64 %i
  %byte = load i8, ptr %at
  %x = zext i8 %byte to i32
  %letter = sub i32 %x, 65
  %is_capital = icmp ult i32 %letter, 26
  %is_lowered = and i1 %is_capital, %ignores_case
  %small = or i32 %x, 32
  %r = select i1 %is_lowered, i32 %small, i32 %x
  ret i32 %r
}

define internal i32 @__ptxgen_compare(ptr %a, ptr %b, i64 %limit, i1 %stops, i1 %ignores_case) nounwind {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %look ]
  %more = icmp ult i64 %i, %limit
  br i1 %more, label %look, label %end
look:
  %x = call i32 @__ptxgen_character(ptr %a, i64 %i, i1 %ignores_case)
  %y = call i32 @__ptxgen_character(ptr %b, i64 %i, i1 %ignores_case)
  %difference = sub i32 %x, %y
  %differs = icmp ne i32 %x, %y
  %is_nul = icmp eq i32 %x, 0
  %is_end = and i1 %is_nul, %stops
  %is_done = or i1 %differs, %is_end
  %next = add i64 %i, 1
  br i1 %is_done, label %end, label %test
end:
  %r = phi i32 [ 0, %test ], [ %difference, %look ]
  ret i32 %r
}

define i32 @__ptxgen_memcmp(ptr %a, ptr %b, i64 %n) nounwind {
  %r = call i32 @__ptxgen_compare(ptr %a, ptr %b, i64 %n, i1 false, i1 false)
  ret i32 %r
}

define i32 @__ptxgen_bcmp(ptr %a, ptr %b, i64 %n) nounwind {
  %r = call i32 @__ptxgen_compare(ptr %a, ptr %b, i64 %n, i1 false, i1 false)
  ret i32 %r
}

define i32 @__ptxgen_strncmp(ptr %a, ptr %b, i64 %n) nounwind {
  %r = call i32 @__ptxgen_compare(ptr %a, ptr %b, i64 %n, i1 true, i1 false)
  ret i32 %r
}

define i32 @__ptxgen_strcmp(ptr %a, ptr %b) nounwind {
  %r = call i32 @__ptxgen_compare(ptr %a, ptr %b, i64 -1, i1 true, i1 false)
  ret i32 %r
}

define i32 @__ptxgen_strcoll(ptr %a, ptr %b) nounwind {
  %r = call i32 @__ptxgen_compare(ptr %a, ptr %b, i64 -1, i1 true, i1 false)
  ret i32 %r
}

define i32 @__ptxgen_strncasecmp(ptr %a, ptr %b, i64 %n) nounwind {
  %r = call i32 @__ptxgen_compare(ptr %a, ptr %b, i64 %n, i1 true, i1 true)
  ret i32 %r
}

define i32 @__ptxgen_strcasecmp(ptr %a, ptr %b) nounwind {
  %r = call i32 @__ptxgen_compare(ptr %a, ptr %b, i64 -1, i1 true, i1 true)
  ret i32 %r
}

; Copying

define ptr @__ptxgen_mempcpy(ptr %to, ptr %from, i64 %n) nounwind {
  call void @llvm.memcpy(ptr %to, ptr %from, i64 %n, i1 false)
  %r = getelementptr i8, ptr %to, i64 %n
  ret ptr %r
}

define ptr @__ptxgen_memccpy(ptr %to, ptr %from, i32 %c, i64 %n) nounwind {
  %byte = trunc i32 %c to i8
  %i = call i64 @__ptxgen_find(ptr %from, i8 %byte, i1 false, i64 %n)
  %is_found = icmp ult i64 %i, %n
  %after = add i64 %i, 1
  %count = select i1 %is_found, i64 %after, i64 %n
  %end = call ptr @__ptxgen_mempcpy(ptr %to, ptr %from, i64 %count)
  %r = select i1 %is_found, ptr %end, ptr null
  ret ptr %r
}

define ptr @__ptxgen_stpcpy(ptr %to, ptr %from) nounwind {
  %n = call i64 @__ptxgen_strlen(ptr %from)
  %end = call ptr @__ptxgen_mempcpy(ptr %to, ptr %from, i64 %n)
  store i8 0, ptr %end
  ret ptr %end
}

define ptr @__ptxgen_strcpy(ptr %to, ptr %from) nounwind {
  call ptr @__ptxgen_stpcpy(ptr %to, ptr %from)
  ret ptr %to
}

define ptr @__ptxgen_stpncpy(ptr %to, ptr %from, i64 %limit) nounwind {
  %n = call i64 @__ptxgen_strnlen(ptr %from, i64 %limit)
  %end = call ptr @__ptxgen_mempcpy(ptr %to, ptr %from, i64 %n)
  %rest = sub i64 %limit, %n
  call void @llvm.memset(ptr %end, i8 0, i64 %rest, i1 false)
  ret ptr %end
}

define ptr @__ptxgen_strncpy(ptr %to, ptr %from, i64 %limit) nounwind {
  call ptr @__ptxgen_stpncpy(ptr %to, ptr %from, i64 %limit)
  ret ptr %to
}

define ptr @__ptxgen_strncat(ptr %to, ptr %from, i64 %limit) nounwind {
  %start = call ptr @__ptxgen_strchrnul(ptr %to, i32 0)
  %n = call i64 @__ptxgen_strnlen(ptr %from, i64 %limit)
  %end = call ptr @__ptxgen_mempcpy(ptr %start, ptr %from, i64 %n)
  store i8 0, ptr %end
  ret ptr %to
}

define ptr @__ptxgen_strcat(ptr %to, ptr %from) nounwind {
  %r = call ptr @__ptxgen_strncat(ptr %to, ptr %from, i64 -1)
  ret ptr %r
}

define i64 @__ptxgen_strxfrm(ptr %to, ptr %from, i64 %room) nounwind {
  %n = call i64 @__ptxgen_strlen(ptr %from)
  %size = add i64 %n, 1
  %fits = icmp ult i64 %n, %room
  %count = select i1 %fits, i64 %size, i64 0
  call ptr @__ptxgen_mempcpy(ptr %to, ptr %from, i64 %count)
  ret i64 %n
}

; Characters, in the C locale

define internal i32 @__ptxgen_is_between(i32 %c, i32 %first, i32 %last) nounwind alwaysinline {
  %offset = sub i32 %c, %first
  %span = sub i32 %last, %first
  %is_inside = icmp ule i32 %offset, %span
  %r = zext i1 %is_inside to i32
  ret i32 %r
}

define i32 @__ptxgen_isascii(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_is_between(i32 %c, i32 0, i32 127)
  ret i32 %in0
}

define i32 @__ptxgen_isdigit(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_is_between(i32 %c, i32 48, i32 57)
  ret i32 %in0
}

define i32 @__ptxgen_isupper(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_is_between(i32 %c, i32 65, i32 90)
  ret i32 %in0
}

define i32 @__ptxgen_islower(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_is_between(i32 %c, i32 97, i32 122)
  ret i32 %in0
}

define i32 @__ptxgen_isalpha(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_isupper(i32 %c)
  %in1 = call i32 @__ptxgen_islower(i32 %c)
  %any1 = or i32 %in0, %in1
  ret i32 %any1
}

define i32 @__ptxgen_isalnum(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_isalpha(i32 %c)
  %in1 = call i32 @__ptxgen_isdigit(i32 %c)
  %any1 = or i32 %in0, %in1
  ret i32 %any1
}

define i32 @__ptxgen_isxdigit(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_isdigit(i32 %c)
  %in1 = call i32 @__ptxgen_is_between(i32 %c, i32 65, i32 70)
  %in2 = call i32 @__ptxgen_is_between(i32 %c, i32 97, i32 102)
  %any1 = or i32 %in0, %in1
  %any2 = or i32 %any1, %in2
  ret i32 %any2
}

define i32 @__ptxgen_isblank(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_is_between(i32 %c, i32 9, i32 9)
  %in1 = call i32 @__ptxgen_is_between(i32 %c, i32 32, i32 32)
  %any1 = or i32 %in0, %in1
  ret i32 %any1
}

define i32 @__ptxgen_isspace(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_is_between(i32 %c, i32 9, i32 13)
  %in1 = call i32 @__ptxgen_is_between(i32 %c, i32 32, i32 32)
  %any1 = or i32 %in0, %in1
  ret i32 %any1
}

define i32 @__ptxgen_iscntrl(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_is_between(i32 %c, i32 0, i32 31)
  %in1 = call i32 @__ptxgen_is_between(i32 %c, i32 127, i32 127)
  %any1 = or i32 %in0, %in1
  ret i32 %any1
}

define i32 @__ptxgen_isprint(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_is_between(i32 %c, i32 32, i32 126)
  ret i32 %in0
}

define i32 @__ptxgen_isgraph(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_is_between(i32 %c, i32 33, i32 126)
  ret i32 %in0
}

define i32 @__ptxgen_ispunct(i32 %c) nounwind {
  %in0 = call i32 @__ptxgen_is_between(i32 %c, i32 33, i32 47)
  %in1 = call i32 @__ptxgen_is_between(i32 %c, i32 58, i32 64)
  %in2 = call i32 @__ptxgen_is_between(i32 %c, i32 91, i32 96)
  %in3 = call i32 @__ptxgen_is_between(i32 %c, i32 123, i32 126)
  %any1 = or i32 %in0, %in1
  %any2 = or i32 %any1, %in2
  %any3 = or i32 %any2, %in3
  ret i32 %any3
}

define i32 @__ptxgen_toupper(i32 %c) nounwind {
  %changes = call i32 @__ptxgen_islower(i32 %c)
  %distance = mul i32 %changes, 32
  %r = sub i32 %c, %distance
  ret i32 %r
}

define i32 @__ptxgen_tolower(i32 %c) nounwind {
  %changes = call i32 @__ptxgen_isupper(i32 %c)
  %distance = mul i32 %changes, 32
  %r = add i32 %c, %distance
  ret i32 %r
}

define i32 @__ptxgen_toascii(i32 %c) nounwind {
  %r = and i32 %c, 127
  ret i32 %r
}

; Complex numbers, as Annex G of C has them: one with an infinite part is infinite, even if its other part is a NaN.

define internal i1 @__ptxgen_is_infinite(double %x, double %y) nounwind {
  %first = call i1 @llvm.is.fpclass(double %x, i32 516)
  %second = call i1 @llvm.is.fpclass(double %y, i32 516)
  %r = or i1 %first, %second
  ret i1 %r
}

define internal i1 @__ptxgen_is_finite(double %x, double %y) nounwind {
  %first = call i1 @llvm.is.fpclass(double %x, i32 504)
  %second = call i1 @llvm.is.fpclass(double %y, i32 504)
  %r = and i1 %first, %second
  ret i1 %r
}

; A part of an infinite number becomes 1 if it is infinite, and else 0. Of another number, a NaN becomes 0.
define internal double @__ptxgen_direction(double %x, i1 %is_of_infinity) nounwind {
  %is_infinite = call i1 @llvm.is.fpclass(double %x, i32 516)
  %size = select i1 %is_infinite, double 1.0, double 0.0
  %unit = call double @llvm.copysign(double %size, double %x)
  %is_nan = fcmp uno double %x, %x
  %is_replaced = or i1 %is_of_infinity, %is_nan
  %r = select i1 %is_replaced, double %unit, double %x
  ret double %r
}

define internal { double, double } @__ptxgen_pair(double %x, double %y, double %scale) nounwind {
  %real = fmul double %x, %scale
  %imaginary = fmul double %y, %scale
  %half = insertvalue { double, double } poison, double %real, 0
  %r = insertvalue { double, double } %half, double %imaginary, 1
  ret { double, double } %r
}

; (a + bi) (c + di) / divisor * scale
define internal { double, double } @__ptxgen_product(double %a, double %b, double %c, double %d, double %divisor, double %scale) nounwind {
  %ac = fmul double %a, %c
  %bd = fmul double %b, %d
  %ad = fmul double %a, %d
  %bc = fmul double %b, %c
  %real = fsub double %ac, %bd
  %imaginary = fadd double %ad, %bc
  %x = fdiv double %real, %divisor
  %y = fdiv double %imaginary, %divisor
  %r = call { double, double } @__ptxgen_pair(double %x, double %y, double %scale)
  ret { double, double } %r
}

; The same for the directions of the two numbers.
define internal { double, double } @__ptxgen_bearing(double %a, double %b, double %c, double %d, double %scale) nounwind {
  %left = call i1 @__ptxgen_is_infinite(double %a, double %b)
  %right = call i1 @__ptxgen_is_infinite(double %c, double %d)
  %a1 = call double @__ptxgen_direction(double %a, i1 %left)
  %b1 = call double @__ptxgen_direction(double %b, i1 %left)
  %c1 = call double @__ptxgen_direction(double %c, i1 %right)
  %d1 = call double @__ptxgen_direction(double %d, i1 %right)
  %r = call { double, double } @__ptxgen_product(double %a1, double %b1, double %c1, double %d1, double 1.0, double %scale)
  ret { double, double } %r
}

define internal i1 @__ptxgen_is_lost({ double, double } %z) nounwind {
  %x = extractvalue { double, double } %z, 0
  %y = extractvalue { double, double } %z, 1
  %first = fcmp uno double %x, %x
  %second = fcmp uno double %y, %y
  %r = and i1 %first, %second
  ret i1 %r
}

define { double, double } @__ptxgen___muldc3(double %a, double %b, double %c, double %d) nounwind {
entry:
  %plain = call { double, double } @__ptxgen_product(double %a, double %b, double %c, double %d, double 1.0, double 1.0)
  %is_lost = call i1 @__ptxgen_is_lost({ double, double } %plain)
  br i1 %is_lost, label %lost, label %keep
lost:
  %ac = fmul double %a, %c
  %bd = fmul double %b, %d
  %ad = fmul double %a, %d
  %bc = fmul double %b, %c
  %left = call i1 @__ptxgen_is_infinite(double %a, double %b)
  %right = call i1 @__ptxgen_is_infinite(double %c, double %d)
  %real = call i1 @__ptxgen_is_infinite(double %ac, double %bd)
  %imaginary = call i1 @__ptxgen_is_infinite(double %ad, double %bc)
  %is_given = or i1 %left, %right
  %overflows = or i1 %real, %imaginary
  %is_infinite = or i1 %is_given, %overflows
  br i1 %is_infinite, label %infinite, label %keep
infinite:
  %r = call { double, double } @__ptxgen_bearing(double %a, double %b, double %c, double %d, double 0x7FF0000000000000)
  ret { double, double } %r
keep:
  ret { double, double } %plain
}

define { double, double } @__ptxgen___divdc3(double %a, double %b, double %c, double %d) nounwind {
entry:
  ; A power of two brings the divisor near 1, so that its square stays in range.
  %size_c = call double @llvm.fabs(double %c)
  %size_d = call double @llvm.fabs(double %d)
  %size = call double @llvm.maxnum(double %size_c, double %size_d)
  %bits = bitcast double %size to i64
  %exponent = lshr i64 %bits, 52
  %bounded = call i64 @llvm.umin(i64 %exponent, i64 2045)
  %opposite = sub i64 2046, %bounded
  %scale_bits = shl i64 %opposite, 52
  %scale = bitcast i64 %scale_bits to double
  %minus_d = fneg double %d
  %c1 = fmul double %c, %scale
  %d1 = fmul double %minus_d, %scale
  %cc = fmul double %c1, %c1
  %dd = fmul double %d1, %d1
  %norm = fadd double %cc, %dd
  %plain = call { double, double } @__ptxgen_product(double %a, double %b, double %c1, double %d1, double %norm, double %scale)
  %is_lost = call i1 @__ptxgen_is_lost({ double, double } %plain)
  br i1 %is_lost, label %lost, label %keep
lost:
  %is_by_zero = fcmp oeq double %norm, 0.0
  br i1 %is_by_zero, label %by_zero, label %other
by_zero:
  %infinity = call double @llvm.copysign(double 0x7FF0000000000000, double %c)
  %pole = call { double, double } @__ptxgen_pair(double %a, double %b, double %infinity)
  ret { double, double } %pole
other:
  %top_is_infinite = call i1 @__ptxgen_is_infinite(double %a, double %b)
  %top_is_finite = call i1 @__ptxgen_is_finite(double %a, double %b)
  %bottom_is_infinite = call i1 @__ptxgen_is_infinite(double %c, double %d)
  %bottom_is_finite = call i1 @__ptxgen_is_finite(double %c, double %d)
  %is_infinite = and i1 %top_is_infinite, %bottom_is_finite
  %is_zero = and i1 %top_is_finite, %bottom_is_infinite
  %has_limit = or i1 %is_infinite, %is_zero
  br i1 %has_limit, label %limit, label %keep
limit:
  %magnitude = select i1 %is_infinite, double 0x7FF0000000000000, double 0.0
  %r = call { double, double } @__ptxgen_bearing(double %a, double %b, double %c1, double %d1, double %magnitude)
  ret { double, double } %r
keep:
  ret { double, double } %plain
}

define { float, float } @__ptxgen___mulsc3(float %a, float %b, float %c, float %d) nounwind {
  %a1 = fpext float %a to double
  %b1 = fpext float %b to double
  %c1 = fpext float %c to double
  %d1 = fpext float %d to double
  %z = call { double, double } @__ptxgen___muldc3(double %a1, double %b1, double %c1, double %d1)
  %r = call { float, float } @__ptxgen_narrow({ double, double } %z)
  ret { float, float } %r
}

define { float, float } @__ptxgen___divsc3(float %a, float %b, float %c, float %d) nounwind {
  %a1 = fpext float %a to double
  %b1 = fpext float %b to double
  %c1 = fpext float %c to double
  %d1 = fpext float %d to double
  %z = call { double, double } @__ptxgen___divdc3(double %a1, double %b1, double %c1, double %d1)
  %r = call { float, float } @__ptxgen_narrow({ double, double } %z)
  ret { float, float } %r
}

define internal { float, float } @__ptxgen_narrow({ double, double } %z) nounwind {
  %x = extractvalue { double, double } %z, 0
  %y = extractvalue { double, double } %z, 1
  %real = fptrunc double %x to float
  %imaginary = fptrunc double %y to float
  %half = insertvalue { float, float } poison, float %real, 0
  %r = insertvalue { float, float } %half, float %imaginary, 1
  ret { float, float } %r
}
