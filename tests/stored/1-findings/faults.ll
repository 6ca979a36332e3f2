@table = addrspace(4) global i32 0
@counter = thread_local global i32 0
@tile = addrspace(3) global i32 7

declare void @_Z7missingi(i32)
declare i32 @llvm.nvvm.read.ptx.sreg.tdi.x()

define void @_Z5writei(i32 %x) {
  store i32 %x, ptr addrspace(4) @table
  call void @_Z7missingi(i32 %x)
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tdi.x()
  call void asm sideeffect "// $0", "m"(i32 %x)
  ret void
}

define ptx_kernel i32 @returns() {
  ret i32 0
}
