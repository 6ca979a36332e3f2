; The vectoriser joins the second load to the first, and so moves it up past the acquire.
; rules: rewrite-load-order
; needs: load-order-acquire
; lacks: .v2.b32
; flags: --arch sm_80
; in: 01000000 02000000
; out: 07000000
@flag = addrspace(1) global i32 4
define ptx_kernel void @k(ptr %in, ptr %out) {
  %first = load i32, ptr %in, align 8
  %seen = load atomic i32, ptr addrspace(1) @flag acquire, align 4
  %in4 = getelementptr inbounds i8, ptr %in, i64 4
  %second = load i32, ptr %in4, align 4
  %both = add i32 %first, %second
  %r = add i32 %both, %seen
  store i32 %r, ptr %out
  ret void
}
