; An ordered atomic on shared memory needs no scope beyond the cluster, even if only inlining shows where it is.
; RUN: ptxgen {} --arch sm_80 -O2
; HAS: (?s)fence\.sc\.cta.*atom\S*\.shared\.add
; LACKS: \.sys
; RUN: ptxgen {} --arch sm_90 -O2 --allow fenced-atomics
; HAS: fence\.sc\.cluster
; LACKS: \.sys
; RUN: ptxgen {} --arch sm_80 -O2 --relaxed-atomics
; HAS: atom\S*\.shared\.cas
; LACKS: fence|membar|\.sys
; The last thread to arrive reads what the first has written, with no race.
; RUN: ptxgen run {} --arch sm_80 -O2 --block 64 --arg i32[1] --allow fenced-atomics
; HAS: 7\n$
; RUN: ptxgen run {} --arch sm_60 -O2 --block 64 --arg i32[1] --allow fenced-atomics
; HAS: 7\n$
@count = internal addrspace(3) global i32 undef
@value = internal addrspace(3) global i32 undef

define internal i32 @arrive(ptr %at) {
  %old = atomicrmw add ptr %at, i32 1 seq_cst
  %unused = cmpxchg ptr %at, i32 -1, i32 0 seq_cst seq_cst
  ret i32 %old
}

define ptx_kernel void @k(ptr %out) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_first = icmp eq i32 %thread, 0
  store atomic i32 0, ptr addrspace(3) @count syncscope("block") monotonic, align 4
  call void @llvm.nvvm.barrier0()
  br i1 %is_first, label %write, label %count
write:
  store volatile i32 7, ptr addrspace(3) @value
  br label %count
count:
  %old = call i32 @arrive(ptr addrspacecast (ptr addrspace(3) @count to ptr))
  %is_last = icmp eq i32 %old, 63
  br i1 %is_last, label %read, label %end
read:
  %seen = load i32, ptr addrspace(3) @value
  store i32 %seen, ptr %out
  br label %end
end:
  ret void
}
