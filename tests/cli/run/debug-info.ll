; With debug information a finding gives the lines of the user's source, through inlined calls too.
;
; RUN: ptxgen run {} --block 2 --arg u32[1] --arg i32:0
; STATUS: 1
; RUN: ptxgen run {} -O3 --arg u32[1] --arg i32:1
; STATUS: 1

define ptx_kernel void @count(ptr %counts, i32 %bin) !dbg !4 {
  %at = getelementptr i32, ptr %counts, i32 %bin, !dbg !6
  %old = load i32, ptr %at, !dbg !7
  %new = add i32 %old, 1, !dbg !8
  store i32 %new, ptr %at, !dbg !8
  ret void, !dbg !6
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "histogram.cu", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(name: "count", file: !1, line: 20, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "peek", file: !9, line: 2, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DILocation(line: 21, column: 3, scope: !4)
!7 = !DILocation(line: 3, column: 10, scope: !5, inlinedAt: !6)
!8 = !DILocation(line: 22, column: 7, scope: !4)
!9 = !DIFile(filename: "peek.h", directory: "")
