; SeparateConstOffsetFromGEP moves zext over a trunc that drops a carry: table[(uint8_t)(x + 5)].
; https://github.com/llvm/llvm-project/pull/221381
; The value is from lli on the host.
; rules: rewrite-index
; needs: index-constants
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: fd00000001080f161d242b323940474e555c636a71787f868d949ba2a9b0b7bec5ccd3dae1e8eff6fd040b121920272e353c434a51585f666d747b828990979ea5acb3bac1c8cfd6dde4ebf2f900070e151c232a31383f464d545b626970777e858c939aa1a8afb6bdc4cbd2d9e0e7eef5fc030a11181f262d343b424950575e656c737a81888f969da4abb2b9c0c7ced5dce3eaf1f8ff060d141b222930373e454c535a61686f767d848b9299a0a7aeb5bcc3cad1d8dfe6edf4fb020910171e252c333a41484f565d646b727980878e959ca3aab1b8bfc6cdd4dbe2e9f0f7fe050c131a21282f363d444b525960676e757c838a91989fa6adb4bbc2c9d0d7dee5ecf3fa020910171e252c333a41484f565d646b727980878e959ca3aab1b8bfc6cdd4dbe2e9f0f7fe050c131a21282f363d444b525960676e757c838a91989fa6adb4bbc2c9d0d7dee5ecf3fa01080f161d242b323940474e555c636a71787f868d949ba2a9b0b7bec5ccd3dae1e8eff6fd040b121920272e353c434a51585f666d747b828990979ea5acb3bac1c8cfd6dde4eb
; out: 00
define ptx_kernel void @k(ptr %in, ptr %out) {
  %n = load i32, ptr %in
  %s = add nuw nsw i32 %n, 5
  %t = trunc i32 %s to i8
  %e = zext i8 %t to i64
  %a = getelementptr i8, ptr %in, i64 %e
  %x = load i8, ptr %a
  store i8 %x, ptr %out
  ret void
}
