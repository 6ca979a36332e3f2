target triple = "nvptx64-nvidia-cuda"

@digits = internal addrspace(4) constant [4 x i8] c"\03\01\04\01"

define ptx_kernel void @first_digits(ptr %out, i64 %count) {
  call void @llvm.memmove.p0.p4.i64(ptr %out, ptr addrspace(4) @digits, i64 %count, i1 false)
  ret void
}
