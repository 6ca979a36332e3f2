; The layout from before https://reviews.llvm.org/D34555. `%Same` must not be named.
; RUN: ptxgen {}
; STATUS: 1
; RUN: ptxgen {} --allow data-layout
; HAS: \.param \.align 16 \.b8 k_param_0\[32\]
target datalayout = "e-i64:64-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%Same = type { i8, i64 }
%Wide = type { i64, i128 }

@same = global %Same zeroinitializer

define ptx_kernel void @k(ptr byval(%Wide) %w, ptr %out) {
  %at = getelementptr { i8, [2 x i128] }, ptr %out, i32 0, i32 1
  store i8 1, ptr %at
  ret void
}
