; Line tables never put `debug` into the header.
; RUN: ptxgen {} --debug-info full
; HAS: \.loc\s+1 2
; LACKS: , debug
; RUN: ptxgen {} -O3
; HAS: \.loc\s+1 2
; LACKS: , debug
define ptx_kernel void @k(ptr %p) !dbg !3 {
  store i32 1, ptr %p, !dbg !DILocation(line: 2, scope: !3)
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, isOptimized: true, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "k.py", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", scope: !0, file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
