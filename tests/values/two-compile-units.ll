; Code is inlined from another compile unit, as in a Rust crate.
; rules: rewrite-debug-names
; needs: debug-names
; flags: --arch sm_80
; in: 05 00 00 00
; out: 05 00 00 00
define ptx_kernel void @k(ptr %in, ptr %out) !dbg !5 {
  %x = load i32, ptr %in, !dbg !8
  store i32 %x, ptr %out, !dbg !9
  ret void, !dbg !9
}
!llvm.dbg.cu = !{!0, !1}
!llvm.module.flags = !{!3}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: FullDebug)
!1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.rs", directory: "/")
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !DISubroutineType(types: !{})
!5 = distinct !DISubprogram(name: "k", scope: !2, file: !2, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!6 = distinct !DISubprogram(name: "get", scope: !2, file: !2, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!7 = distinct !DILocation(line: 2, scope: !5)
!8 = !DILocation(line: 2, scope: !6, inlinedAt: !7)
!9 = !DILocation(line: 3, scope: !5)
