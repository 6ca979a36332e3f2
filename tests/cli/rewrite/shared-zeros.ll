; The threads of each block clear it together, whatever its shape. Kernels of other modules do not.
; RUN: ptxgen run {} --grid 3 --block 5,3,2 --arg u32[1]
; HAS: \] +9000\n
; RUN: ptxgen {} -c
@counts = addrspace(3) global [100 x i32] zeroinitializer, align 4

define ptx_kernel void @k(ptr %total) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr addrspace(3) @counts, i32 %index
  %count = load i32, ptr addrspace(3) %at
  %term = add i32 %count, 1
  atomicrmw add ptr %total, i32 %term monotonic
  %next = add i32 %index, 1
  %is_done = icmp eq i32 %next, 100
  br i1 %is_done, label %done, label %loop
done:
  ret void
}
