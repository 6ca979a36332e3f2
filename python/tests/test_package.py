"""The installed package, in an environment that has only it, its extra and pytest."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy
import ptxgen
import pytest

SAXPY = Path(__file__).parents[2] / "ll-samples/saxpy.ll"
# Each of the two stores can change what the load after it reads.
ALIASING = """define ptx_kernel void @k(ptr %a, ptr %b) {
  store i32 7, ptr %a
  %x = load i32, ptr %b
  %next = getelementptr i32, ptr %b, i32 1
  store i32 %x, ptr %next
  ret void
}"""


def test_compile_run_and_verify():
    ptx = ptxgen.compile(SAXPY.read_text(), arch="sm_80").ptx
    assert ".target sm_80" in ptx
    x, y = numpy.arange(100, dtype=numpy.float32), numpy.ones(100, numpy.float32)
    ptxgen.run(ptx, numpy.int32(100), numpy.float32(2), x, y, grid=4, block=32)
    assert (y == 2 * x + 1).all()
    [kernel] = ptxgen.verify(SAXPY, opt_level=3, fmad=True).kernels
    assert (kernel.name, kernel.agreement) == ("saxpy", "agrees")


def test_the_extra_brings_ptxas_and_libdevice():
    assert ptxgen.compile(SAXPY.with_name("normal-density.ll"), emit="cubin").output.startswith(b"\x7fELF")
    doctor = subprocess.run([ptxgen.find_program(), "doctor"], env={}, capture_output=True, text=True, check=True)
    assert doctor.stdout.count(sys.prefix) >= 2


@pytest.mark.parametrize(
    ("views", "wanted"),
    [
        (lambda x: (x, x), [7, 7, 2, 3]),
        (lambda x: (x[1:], x[1:3]), [0, 7, 7, 3]),
        (lambda x: (x[2:], x), [0, 0, 7, 3]),
        (lambda x: (x[:2], x[2:]), [7, 1, 2, 2]),
        (lambda x: (x[::2], memoryview(x)), [7, 7, 2, 3]),
    ],
)
def test_arguments_that_share_memory_share_it_in_the_kernel(views, wanted):
    x = numpy.arange(4, dtype=numpy.int32)
    ptxgen.run(ALIASING, *views(x))
    assert x.tolist() == wanted


def test_a_fault_prints_as_on_the_command_line_and_changes_nothing():
    y = numpy.ones(4, numpy.float32)
    with pytest.raises(ptxgen.Fault) as raised:
        ptxgen.run(SAXPY, numpy.int32(5), numpy.float32(2), y.copy(), y, block=5)
    words = ["run", SAXPY, "--block=5", "--arg=i32:5", "--arg=f32:2", "--arg=f32[4]", "--arg=f32[4]"]
    plain = subprocess.run([sys.executable, "-m", "ptxgen", *words], capture_output=True, text=True, check=False)
    assert str(raised.value) == plain.stderr.strip()
    [finding] = pickle.loads(pickle.dumps(raised.value)).findings
    assert (finding.rule, finding.location.file) == ("out-of-bounds", str(SAXPY))
    assert (y == 1).all()


def test_each_status_has_its_exception():
    with pytest.raises(ptxgen.Fault, match="<input>:2:3") as raised:
        ptxgen.compile("define void @f() {\n  nonsense\n}")
    assert raised.value.findings[0].location == ptxgen.Location("<input>", 2, 3)
    with pytest.raises(ptxgen.UsageError, match="sm_1000"):
        ptxgen.compile(SAXPY, arch="sm_1000")
    with pytest.raises(ptxgen.UsageError, match=r"missing\.ll"):
        ptxgen.compile("missing.ll")
    with pytest.raises(ptxgen.Inconclusive, match="no kernel"):
        ptxgen.verify("define void @f() { ret void }")
    with pytest.raises(ptxgen.Fault) as raised:
        ptxgen.verify(ALIASING, against=ptxgen.compile(ALIASING.replace("i32 7", "i32 8")))
    assert raised.value.kernels[0].agreement == "differs"


def test_arguments_that_cannot_be_passed_say_why():
    x = numpy.zeros(4, numpy.int32)
    with pytest.raises(TypeError, match=r"numpy\.int32\(3\)"):
        ptxgen.run(ALIASING, 3, x)
    with pytest.raises(TypeError, match="is a list"):
        ptxgen.run(ALIASING, [1], x)
    with pytest.raises(ValueError, match="backwards"):
        ptxgen.run(ALIASING, x[::-1], x)
    with pytest.raises(TypeError, match="unknown option 'gpu'"):
        ptxgen.compile(ALIASING, gpu="sm_80")
    fixed = numpy.frombuffer(bytes(16), numpy.int32)
    with pytest.raises(ValueError, match="read-only"):
        ptxgen.run(ALIASING, fixed, x)
    assert not fixed.any()


def test_inputs_are_linked_and_output_is_printed(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("-é text.ll").write_text('@text = constant [4 x i8] c"%d\\0A\\00"')
    main = """@text = external constant i8
        declare i32 @printf(ptr, ...)
        define ptx_kernel void @k(i32 %x, ptr %unused) { call i32 (ptr, ...) @printf(ptr @text, i32 %x) ret void }"""
    execution = ptxgen.run([main, Path("-é text.ll")], b"\x2a\0\0\0", None, grid=(1, 2), trace=0)
    assert execution.printed == capsys.readouterr().out == "42\n42\n"
    assert "call" in execution.trace


def test_check_and_abi():
    report = ptxgen.check(SAXPY, ALIASING, arch=["sm_60", "sm_90"], resources=True)
    assert [file["path"] for file in report.files] == [str(SAXPY), "<input-1>"]
    assert report.files[0]["runs"][1]["kernels"][0]["resources"]["registers"] > 0
    with pytest.raises(ptxgen.Fault) as raised:
        ptxgen.check(SAXPY, budgets={"parameters": 4})
    assert [finding.rule for finding in raised.value.findings] == ["over-budget"]
    [kernel] = ptxgen.abi(SAXPY, host="x86_64-unknown-linux-gnu").kernels
    assert [each["offset"] for each in kernel["parameters"]] == [0, 4, 8, 16]
    with pytest.raises(ptxgen.Fault, match="abi-mismatch"):
        ptxgen.abi(SAXPY, host="i686-unknown-linux-gnu")
