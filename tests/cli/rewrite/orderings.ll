; Orderings and scopes show only in the text.
;
; RUN: ptxgen {} --arch sm_60
; HAS: (?s)entry exchange.*membar\.sys;\s+atom\S*\.cas[^\n]*\s+membar\.sys.*entry scopes
; RUN: ptxgen {} --arch sm_90
; LACKS: atom\.(global\.|relaxed\.gpu|add|inc|exch|or)
; HAS: atom\.sys\.global\.inc\.u32
; HAS: atom\.sys\.global\.add\.f32
; HAS: ld\.volatile\.global
; LACKS: ld\.global\.v2
; LACKS: cvta\.to\.shared
define ptx_kernel void @exchange(ptr %p) {
  %pair = cmpxchg ptr %p, i32 0, i32 1 release acquire
  ret void
}

define ptx_kernel void @scopes(ptr %p, ptr %q) {
  %a = atomicrmw uinc_wrap ptr %p, i32 7 seq_cst
  %b = atomicrmw xchg ptr %p, ptr %q acq_rel
  %c = atomicrmw or ptr %p, i8 1 release
  %d = atomicrmw fadd ptr %p, float 1.0 acquire
  %e = atomicrmw nand ptr %p, i32 1 acquire
  ret void
}

define ptx_kernel void @stays_volatile(ptr noalias readonly %in, ptr noalias %out) {
  %x = load volatile i32, ptr %in
  store i32 %x, ptr %out
  ret void
}

; The second load must not join the first.
define ptx_kernel void @across_acquire(ptr noalias %data, ptr noalias %flag, ptr noalias %out) {
  %first = load i32, ptr %data, align 8
  %seen = load atomic i32, ptr %flag acquire, align 4
  %next = getelementptr inbounds i32, ptr %data, i64 1
  %second = load i32, ptr %next
  %sum = add i32 %first, %second
  %all = add i32 %sum, %seen
  store i32 %all, ptr %out
  ret void
}

; Null must not go through the shared space.
@tile = internal addrspace(3) global i32 undef
define ptx_kernel void @null_or_shared(i1 %c, ptr %out) {
  %p = select i1 %c, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr null
  store ptr %p, ptr %out
  ret void
}
