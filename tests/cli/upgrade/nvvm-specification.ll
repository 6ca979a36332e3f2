; The intrinsics that NVVM's specification has and LLVM lacks become what libNVVM makes of them. In the product each
; element is 16 * 1 * 2 + 3.
;
; RUN: ptxgen {} --arch sm_90 --allow upgraded-ir
; HAS: (?s)membar\.gl.*membar\.cta.*membar\.sys.*fence\.sc\.cluster.*arrive;.*wait;.*arrive\.relaxed.*isspacep\.param
; HAS: mov\.u64\s+%rd\d+, texture
; RUN: ptxgen run {} --arch sm_90 --allow upgraded-ir --kernel product --block 32 --arg f32[256]
; HAS: \[248\](  35\.0){8}
@texture = addrspace(1) global i64 0
declare void @llvm.nvvm.membar(i32)
declare void @llvm.nvvm.cluster.barrier(i32)
declare i1 @llvm.nvvm.isspacep.grid_const(ptr)
declare { i32, i32, i32, i32, i32, i32, i32, i32 } @llvm.nvvm.hmma.m16n16k16.ld.a.p1i32(ptr addrspace(1), i32, i32)
declare { float, float, float, float, float, float, float, float } @llvm.nvvm.hmma.m16n16k16.mma.f32.f32(i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, float, float, float, float, float, float, float, float)
declare void @llvm.nvvm.hmma.m16n16k16.st.c.f32.p0f32(ptr, i32, i32, float, float, float, float, float, float, float, float)

define ptx_kernel void @fences(ptr %p) {
  call void @llvm.nvvm.membar(i32 0)
  call void @llvm.nvvm.membar(i32 1)
  call void @llvm.nvvm.membar(i32 2)
  call void @llvm.nvvm.membar(i32 4)
  call void @llvm.nvvm.cluster.barrier(i32 0)
  call void @llvm.nvvm.cluster.barrier(i32 1)
  call void @llvm.nvvm.cluster.barrier(i32 16)
  %is = call i1 @llvm.nvvm.isspacep.grid_const(ptr %p)
  store volatile i1 %is, ptr %p
  %handle = call i64 @llvm.nvvm.texsurf.handle.p1(metadata ptr addrspace(1) @texture, ptr addrspace(1) @texture)
  store i64 %handle, ptr %p
  ret void
}

@ones = addrspace(1) global <16 x half> splat (half 1.0), align 32
define ptx_kernel void @product(ptr %out) {
  %a = call { i32, i32, i32, i32, i32, i32, i32, i32 } @llvm.nvvm.hmma.m16n16k16.ld.a.p1i32(ptr addrspace(1) @ones, i32 0, i32 0)
  %x = extractvalue { i32, i32, i32, i32, i32, i32, i32, i32 } %a, 0
  %d = call { float, float, float, float, float, float, float, float } @llvm.nvvm.hmma.m16n16k16.mma.f32.f32(i32 1, i32 0,
    i32 %x, i32 %x, i32 %x, i32 %x, i32 %x, i32 %x, i32 %x, i32 %x,
    i32 u0x40004000, i32 u0x40004000, i32 u0x40004000, i32 u0x40004000,
    i32 u0x40004000, i32 u0x40004000, i32 u0x40004000, i32 u0x40004000,
    float 3.0, float 3.0, float 3.0, float 3.0, float 3.0, float 3.0, float 3.0, float 3.0)
  %y = extractvalue { float, float, float, float, float, float, float, float } %d, 0
  call void @llvm.nvvm.hmma.m16n16k16.st.c.f32.p0f32(ptr %out, i32 16, i32 0,
    float %y, float %y, float %y, float %y, float %y, float %y, float %y, float %y)
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(1) @texture, !"texture", i32 1}
