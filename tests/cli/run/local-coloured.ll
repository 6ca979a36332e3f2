; Variables that are never live together share a slot of the frame. Each keeps its own size, and its name in the source.
;
; RUN: ptxgen {}
; HAS: __local_depot1\[64\]
; RUN: ptxgen run {} --arg 3 --arg 15 --arg 15
; RUN: ptxgen run {} --arg 4 --arg 15 --arg 15
; STATUS: 1
; RUN: ptxgen run {} --arg 3 --arg 16 --arg 15
; STATUS: 1
;
; A callee sees only the slot.
; RUN: ptxgen run {} --arg 3 --arg 15 --arg 16
; STATUS: 1
target triple = "nvptx64-nvidia-cuda"

define void @set(ptr %array, i32 %index) noinline {
  %at = getelementptr i32, ptr %array, i32 %index
  store i32 7, ptr %at
  ret void
}

define ptx_kernel void @k(i32 %i, i32 %j, i32 %k) !dbg !3 {
  %1 = alloca [4 x i32]
  %large = alloca [16 x i32]
    #dbg_declare(ptr %1, !4, !DIExpression(), !6)
  call void @llvm.lifetime.start.p0(ptr %1)
  %in_small = getelementptr i32, ptr %1, i32 %i
  store volatile i32 1, ptr %in_small
  call void @llvm.lifetime.end.p0(ptr %1)
  call void @llvm.lifetime.start.p0(ptr %large)
  %in_large = getelementptr i32, ptr %large, i32 %j
  store volatile i32 2, ptr %in_large
  call void @set(ptr %large, i32 %k)
  call void @llvm.lifetime.end.p0(ptr %large)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "k.c", directory: "/absent")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 1, type: !DISubroutineType(types: !{}), unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocalVariable(name: "small", scope: !3, file: !1, line: 2, type: !5)
!5 = !DIBasicType(name: "int4", size: 128, encoding: DW_ATE_signed)
!6 = !DILocation(line: 2, scope: !3)
