target triple = "nvptx64-nvidia-cuda"

@nibbles = internal addrspace(1) global <4 x i4> <i4 1, i4 2, i4 3, i4 4>

define ptx_kernel void @read(ptr %out) {
  %bits = load volatile i16, ptr addrspace(1) @nibbles
  store i16 %bits, ptr %out
  ret void
}
