target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @swap(ptr %left, ptr %right) {
  %old_left = load [32 x i32], ptr %left
  %old_right = load [32 x i32], ptr %right
  store [32 x i32] %old_right, ptr %left
  store [32 x i32] %old_left, ptr %right
  ret void
}
