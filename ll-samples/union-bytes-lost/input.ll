target triple = "nvptx64-nvidia-cuda"

; union Word { struct { char tag; int value; } tagged; unsigned char bytes[8]; };
%union.Word = type { { i8, i32 } }

define i8 @second_byte(ptr byval(%union.Word) align 4 %word) noinline {
  %at = getelementptr i8, ptr %word, i64 1
  %byte = load i8, ptr %at
  ret i8 %byte
}

define ptx_kernel void @pick(ptr %word, ptr %out) {
  %byte = call i8 @second_byte(ptr byval(%union.Word) align 4 %word)
  store i8 %byte, ptr %out
  ret void
}
