; The backend stores the 16 bytes of an `i126`, and loads the 18 of a `<16 x i9>`.
; The value is from LangRef.
; rules: rewrite-vector
; needs: vector-odd-lanes
; flags: --arch sm_90
; in: 8182838485868788898a8b8c8d8e8f90
; out: 8100c1012001b00068003c00220013018a0145006301d101f8008400
define ptx_kernel void @k(ptr %in, ptr %out) {
  %wide = load i128, ptr %in
  %x = trunc i128 %wide to i126
  %v = bitcast i126 %x to <14 x i9>
  %is_first = call i1 asm sideeffect "setp.eq.u32 $0, 0, 0;", "=b"()
  br i1 %is_first, label %store, label %end
store:
  %lanes = zext <14 x i9> %v to <14 x i16>
  store <14 x i16> %lanes, ptr %out, align 2
  br label %end
end:
  ret void
}
