"""The options, the logs and the errors of libNVVM. With an argument, it prints what a real driver would get."""

import sys

from cuda.bindings import nvvm

IR = b"""
target triple = "nvptx64-nvidia-cuda"
define void @k(float* %p, float %a, float %b) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %a
  %quotient = fdiv float %sum, %b
  store float %quotient, float* %p
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (float*, float, float)* @k, !"kernel", i32 1}
"""


def compile(*options, ir=IR):
    """The output and no log, or else the name of the error and the log."""
    program = nvvm.create_program()
    nvvm.add_module_to_program(program, ir, len(ir), "k.ll")
    try:
        nvvm.compile_program(program, len(options), list(options))
        output = bytearray(nvvm.get_compiled_result_size(program))
        nvvm.get_compiled_result(program, output)
    except nvvm.nvvmError as error:
        output = str(error).encode()
    log = bytearray(nvvm.get_program_log_size(program))
    nvvm.get_program_log(program, log)
    nvvm.destroy_program(program)
    return output.decode(errors="replace").rstrip("\0"), log.decode().rstrip("\0")


if sys.argv[1:]:
    assert "INVALID_OPTION" in compile("-gen-lto")[0]
    print(compile("-arch=compute_80")[0])
    sys.exit()

ptx, log = compile("-arch=compute_90a")
assert ".target sm_90a" in ptx and "fma.rn.f32" in ptx and "div.rn.f32" in ptx and log == ""
assert "fma" not in compile("-fma=0")[0]
assert "fma" not in compile("-opt=0")[0]
assert "fma.rn.f32" in compile("-opt=0", "-fma=1")[0]
assert all("fma.rn.f32" in compile(f"-opt={level}")[0] for level in [1, 2, 3])
assert "fma.rn.ftz.f32" in compile("-ftz=1")[0]
assert "div.rn" not in compile("-prec-div=0")[0]
for option in ["-numba-debug", "-opt=4", "-ftz=yes", "-arch=sm_80"]:
    error, log = compile(option)
    assert "INVALID_OPTION" in error and option in log, (error, log)
error, log = compile(ir=IR.replace(b"fadd", b"fplus"))
assert "COMPILATION" in error and "k.ll>:5" in log, (error, log)
