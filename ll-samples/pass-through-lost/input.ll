target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @even_lanes(ptr addrspace(1) %in, ptr %out) {
  %lanes = call <4 x i32> @llvm.masked.load.v4i32.p1(ptr addrspace(1) align 16 %in, <4 x i1> <i1 1, i1 0, i1 1, i1 0>, <4 x i32> splat (i32 9))
  store <4 x i32> %lanes, ptr %out
  ret void
}
