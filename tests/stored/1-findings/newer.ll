define i32 @sum(i32 %x) {
  %y = call i32 @llvm.nvvm.redux.sync.add(i32 %x, i32 -1)
  ret i32 %y
}
