target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

declare void @llvm.dbg.value(metadata, metadata, metadata)

define void @described(float %x) !dbg !5 {
  call void @llvm.dbg.value(metadata float %x, metadata !8, metadata !DIExpression()), !dbg !9
  ret void, !dbg !9
}

!nvvm.annotations = !{!0}
!nvvmir.version = !{!1}
!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!4}
!0 = !{void (float)* @described, !"kernel", i32 1}
!1 = !{i32 2, i32 0, i32 3, i32 1}
!2 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !3, emissionKind: FullDebug)
!3 = !DIFile(filename: "described.src", directory: ".")
!4 = !{i32 1, !"Debug Info Version", i32 3}
!5 = distinct !DISubprogram(name: "described", linkageName: "described", scope: !3, file: !3, line: 1, type: !6, isDefinition: true, unit: !2, retainedNodes: !{!8})
!6 = !DISubroutineType(types: !{null, !7})
!7 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!8 = !DILocalVariable(name: "speed", arg: 1, scope: !5, file: !3, line: 1, type: !7)
!9 = !DILocation(line: 1, scope: !5)
