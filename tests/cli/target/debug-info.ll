; Only full debug information keeps ptxas from optimising. Inlining across compile units needs them merged.
; RUN: ptxgen {} --arch sm_80
; HAS: \.target sm_80, debug
; RUN: ptxgen {} --arch sm_80 --debug-info full
; HAS: \.debug_info
; RUN: ptxgen {} --arch sm_80 --debug-info lines
; HAS: \.loc\s+2 7
; LACKS: , debug|\.debug_info
; RUN: ptxgen {} --arch sm_80 --debug-info none
; LACKS: , debug|\.loc\b
; RUN: ptxgen run {} --debug-info lines --arg i32[1]
; HAS: 2\n$
define ptx_kernel void @k(ptr %p) !dbg !5 {
  store volatile i32 1, ptr %p, !dbg !DILocation(line: 7, scope: !6, inlinedAt: !DILocation(line: 2, scope: !5))
  store volatile i32 2, ptr %p, !dbg !DILocation(line: 3, scope: !5)
  ret void
}
!llvm.dbg.cu = !{!0, !1}
!llvm.module.flags = !{!7}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, isOptimized: true, emissionKind: FullDebug)
!1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !3, isOptimized: true, emissionKind: FullDebug)
!2 = !DIFile(filename: "main.rs", directory: "/")
!3 = !DIFile(filename: "helper.rs", directory: "/")
!4 = !DISubroutineType(types: !{})
!5 = distinct !DISubprogram(name: "k", file: !2, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!6 = distinct !DISubprogram(name: "put", file: !3, line: 6, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!7 = !{i32 2, !"Debug Info Version", i32 3}
