; Constants hold addresses in shared memory: in an array that is copied, beside numbers, and in constant memory.
; https://github.com/llvm/llvm-project/issues/65806
; flags: --arch sm_80
; flags: --arch sm_80 -O0
; rules: rewrite-initialiser
; needs: shared-table
; in: 01000000
; out: 16000000 0b000000 07000000 21000000
@a = internal addrspace(3) global [2 x i32] undef
@b = internal addrspace(3) global [2 x i32] undef
@buffers = private unnamed_addr constant [2 x ptr] [
  ptr addrspacecast (ptr addrspace(3) @a to ptr), ptr addrspacecast (ptr addrspace(3) @b to ptr)]
@mixed = private constant { [3 x i8], ptr addrspace(3), [2 x i32] } {
  [3 x i8] c"abc", ptr addrspace(3) @a, [2 x i32] [i32 6, i32 7] }
@inside = internal addrspace(4) constant [2 x ptr addrspace(3)] [
  ptr addrspace(3) null, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @b, i32 1)]
@unused = private constant ptr addrspace(3) @a

define internal i32 @reads(ptr %table, i32 %index) noinline {
  %at = getelementptr ptr, ptr %table, i32 %index
  %buffer = load ptr, ptr %at
  %r = load i32, ptr %buffer
  ret i32 %r
}

define internal i32 @looks_up(i32 %index) noinline {
  %at = getelementptr ptr addrspace(3), ptr addrspace(4) @inside, i32 %index
  %element = load ptr addrspace(3), ptr addrspace(4) %at
  %r = load i32, ptr addrspace(3) %element
  ret i32 %r
}

define ptx_kernel void @k(ptr %in, ptr %out) {
  %copy = alloca [2 x ptr]
  %one = load i32, ptr %in
  store i32 11, ptr addrspace(3) @a
  store [2 x i32] [i32 22, i32 33], ptr addrspace(3) @b
  call void @llvm.memcpy(ptr align 8 %copy, ptr align 8 @buffers, i64 16, i1 false)
  %w = call i32 @reads(ptr %copy, i32 %one)
  %first = load ptr addrspace(3), ptr getelementptr (i8, ptr @mixed, i32 8)
  %x = load i32, ptr addrspace(3) %first
  %number = getelementptr i32, ptr getelementptr (i8, ptr @mixed, i32 16), i32 %one
  %y = load i32, ptr %number
  %z = call i32 @looks_up(i32 %one)
  %r0 = insertvalue [4 x i32] poison, i32 %w, 0
  %r1 = insertvalue [4 x i32] %r0, i32 %x, 1
  %r2 = insertvalue [4 x i32] %r1, i32 %y, 2
  %r3 = insertvalue [4 x i32] %r2, i32 %z, 3
  store [4 x i32] %r3, ptr %out
  ret void
}
