; Each arm of a branch sees only its own lanes: in assembly, in a function around it, and in one around the intrinsic.
; RUN: ptxgen run {} --arch sm_80 -O1 --block 4 --kernel direct --arg u32[4]
; HAS: 5 +10 +5 +10
; RUN: ptxgen run {} --arch sm_80 -O3 --block 4 --kernel wrapped --arg u32[4]
; HAS: 5 +10 +5 +10
; RUN: ptxgen run {} --arch sm_80 -O3 --block 4 --kernel intrinsic --arg u32[4]
; HAS: 5 +10 +5 +10
; RUN: ptxgen run {} --arch sm_80 --block 4 --kernel pure --arg u32[4]
; HAS: 15 +0 +15 +0
define internal i32 @inner() noinline {
  %mask = call i32 asm sideeffect "{ activemask.b32 $0; }", "=r"()
  ret i32 %mask
}

define internal i32 @outer() noinline {
  %mask = call i32 @inner()
  ret i32 %mask
}

define internal i32 @around_intrinsic() noinline {
  %mask = call i32 @llvm.nvvm.activemask()
  ret i32 %mask
}

define ptx_kernel void @direct(ptr %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_odd = trunc i32 %thread to i1
  br i1 %is_odd, label %odd, label %even
even:
  %a = call i32 asm sideeffect "activemask.b32 $0;", "=r"()
  br label %join
odd:
  %b = call i32 asm sideeffect "activemask.b32 $0;", "=r"()
  br label %join
join:
  %mask = phi i32 [ %a, %even ], [ %b, %odd ]
  %at = getelementptr i32, ptr %out, i32 %thread
  store i32 %mask, ptr %at
  ret void
}

define ptx_kernel void @wrapped(ptr %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_odd = trunc i32 %thread to i1
  br i1 %is_odd, label %odd, label %even
even:
  %a = call i32 @outer()
  br label %join
odd:
  %b = call i32 @outer()
  br label %join
join:
  %mask = phi i32 [ %a, %even ], [ %b, %odd ]
  %at = getelementptr i32, ptr %out, i32 %thread
  store i32 %mask, ptr %at
  ret void
}

define ptx_kernel void @intrinsic(ptr %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_odd = trunc i32 %thread to i1
  br i1 %is_odd, label %odd, label %even
even:
  %a = call i32 @around_intrinsic()
  br label %join
odd:
  %b = call i32 @around_intrinsic()
  br label %join
join:
  %mask = phi i32 [ %a, %even ], [ %b, %odd ]
  %at = getelementptr i32, ptr %out, i32 %thread
  store i32 %mask, ptr %at
  ret void
}

; Without side effects, the backend would move it to its only use.
define ptx_kernel void @pure(ptr %out) {
  %mask = call i32 asm "activemask.b32 $0;", "=r"() nounwind willreturn memory(none)
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_odd = trunc i32 %thread to i1
  br i1 %is_odd, label %end, label %even
even:
  %at = getelementptr i32, ptr %out, i32 %thread
  store i32 %mask, ptr %at
  br label %end
end:
  ret void
}
