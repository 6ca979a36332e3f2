; A callee writes, copies and passes on its `byval` copy of global, shared and constant memory. The originals stay.
; flags: --arch sm_80
; flags: --arch sm_80 -O0
; rules: rewrite-by-value
; needs: by-value-space by-value-strong-loads
; in: 01000000
; out: 0b000000 07000000 09000000 2a000000 06000000 01000000 02000000 05000000
@global = internal addrspace(1) global [2 x i32] [i32 1, i32 2]
@tile = internal addrspace(3) global [2 x i32] undef
@table = internal addrspace(4) constant [2 x i32] [i32 5, i32 6]

define i32 @sum(ptr addrspace(1) byval([2 x i32]) align 4 %pair) noinline {
  %second = getelementptr i32, ptr addrspace(1) %pair, i32 1
  %x = load volatile i32, ptr addrspace(1) %pair
  %y = load volatile i32, ptr addrspace(1) %second
  %r = add i32 %x, %y
  ret i32 %r
}

define i32 @passes_on(ptr addrspace(1) byval([2 x i32]) align 4 %pair) noinline {
  store volatile i32 9, ptr addrspace(1) %pair
  %r = call i32 @sum(ptr addrspace(1) byval([2 x i32]) align 4 %pair)
  ret i32 %r
}

; The pointer may be to the copy or to shared memory.
define i32 @chooses(ptr addrspace(3) byval([2 x i32]) align 4 %pair, i1 %is_copy) noinline {
entry:
  %start = select i1 %is_copy, ptr addrspace(3) %pair, ptr addrspace(3) @tile
  %end = getelementptr i32, ptr addrspace(3) %start, i32 2
  store volatile i32 5, ptr addrspace(3) %pair
  br label %loop
loop:
  %at = phi ptr addrspace(3) [ %start, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %r, %loop ]
  %x = load volatile i32, ptr addrspace(3) %at
  %r = add i32 %sum, %x
  %next = getelementptr i32, ptr addrspace(3) %at, i32 1
  %is_done = icmp eq ptr addrspace(3) %next, %end
  br i1 %is_done, label %done, label %loop
done:
  ret i32 %r
}

define void @copies(ptr addrspace(3) byval([2 x i32]) align 4 %pair, ptr %to) noinline {
  call void @llvm.memset(ptr addrspace(3) %pair, i8 0, i64 4, i1 true)
  %generic = addrspacecast ptr addrspace(3) %pair to ptr
  store volatile i8 42, ptr %generic
  call void @llvm.memcpy(ptr %to, ptr addrspace(3) %pair, i64 4, i1 true)
  ret void
}

define i32 @looks_up(ptr addrspace(4) byval([2 x i32]) align 4 %pair, i32 %index) noinline {
  %at = getelementptr i32, ptr addrspace(4) %pair, i32 %index
  %r = load i32, ptr addrspace(4) %at
  ret i32 %r
}

define ptx_kernel void @k(ptr %in, ptr %out) {
  %one = load i32, ptr %in
  %yes = trunc i32 %one to i1
  %no = xor i1 %yes, true
  store volatile [2 x i32] [i32 3, i32 4], ptr addrspace(3) @tile
  %a = call i32 @passes_on(ptr addrspace(1) byval([2 x i32]) align 4 @global)
  %b = call i32 @chooses(ptr addrspace(3) byval([2 x i32]) align 4 @tile, i1 %no)
  %c = call i32 @chooses(ptr addrspace(3) byval([2 x i32]) align 4 @tile, i1 %yes)
  %first = insertvalue [3 x i32] poison, i32 %a, 0
  %two = insertvalue [3 x i32] %first, i32 %b, 1
  %three = insertvalue [3 x i32] %two, i32 %c, 2
  store [3 x i32] %three, ptr %out
  %out3 = getelementptr i32, ptr %out, i32 3
  call void @copies(ptr addrspace(3) byval([2 x i32]) align 4 @tile, ptr %out3)
  %callee = select i1 %yes, ptr @looks_up, ptr null
  %d = call i32 %callee(ptr addrspace(4) byval([2 x i32]) align 4 @table, i32 %one)
  %out4 = getelementptr i32, ptr %out, i32 4
  store i32 %d, ptr %out4
  %original = load volatile [2 x i32], ptr addrspace(1) @global
  %out5 = getelementptr i32, ptr %out, i32 5
  store [2 x i32] %original, ptr %out5
  %e = load volatile i32, ptr addrspace(4) @table
  %out7 = getelementptr i32, ptr %out, i32 7
  store i32 %e, ptr %out7
  ret void
}
