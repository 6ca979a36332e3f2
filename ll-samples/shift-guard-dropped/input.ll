target triple = "nvptx64-nvidia-cuda"

; *out = count < 64 ? value << count : 0;
define ptx_kernel void @shift(ptr %out, i64 %value, i64 %count) {
  %fits = icmp ult i64 %count, 64
  %shifted = shl i64 %value, %count
  %result = select i1 %fits, i64 %shifted, i64 0
  store i64 %result, ptr %out
  ret void
}
