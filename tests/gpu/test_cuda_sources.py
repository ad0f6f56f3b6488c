"""The CUDA sources compile for real GPUs, as CuPy would compile them, and mirror the records."""

import re
from functools import cache

import pytest

from histree_kernels import logarithm, records
from histree_kernels.cpu.search import bounds
from histree_kernels.cuda import records as cuda_records
from histree_kernels.cuda.launcher import COMPILE_OPTIONS
from histree_kernels.cuda.signatures import FOLDER, RECORD_TYPES, fields_of, signatures

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")

CUPY_OPTIONS = ["-ftz=true", "--device-as-default-execution-space"]
FILES = sorted(str(path.relative_to(FOLDER)) for path in FOLDER.rglob("*.cu"))
# The assembler is free to fuse a bare multiplication and addition, but not their .rn forms.
FUSABLE = re.compile(r"\b(?:fma|mad)\.[.\w]*f64|\b(?:mul|add|sub)\.f64")


def compile_source(source, architecture, options=COMPILE_OPTIONS):
    """Return the compiler's log and the PTX."""
    options = [*options, *CUPY_OPTIONS, f"-arch={architecture}", "--ptxas-options=-v"]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
    log = bytes(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    ptx = bytes(nvrtc.nvrtcGetPTXSize(program)[1])
    nvrtc.nvrtcGetPTX(program, ptx)
    nvrtc.nvrtcDestroyProgram(program)
    return log.decode(), ptx.decode()


@cache
def source_of(name):
    return (FOLDER / name).read_text("utf-8")


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
@pytest.mark.parametrize("name", FILES)
def test_compiles_with_no_spill_and_nothing_fused(name, architecture):
    log, ptx = compile_source(source_of(name), architecture)
    kernels = {kernel for kernel, (path, _) in signatures().items() if path == FOLDER / name}
    assert set(re.findall(r"Compiling entry function '(\w+)'", log)) == kernels
    assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}
    assert "warning" not in log
    assert not FUSABLE.findall(ptx)


def test_fusing_would_be_noticed():
    options = [option for option in COMPILE_OPTIONS if "fmad" not in option]
    assert FUSABLE.findall(
        compile_source(source_of("search/all_thresholds.cu"), "sm_80", options)[1]
    )


def test_float32_is_widened_without_flushing():
    """The emulator keeps denormals whatever the source says, so only the PTX can show this."""
    source = """#include "columns.cuh"
        extern "C" __global__ void tiny(double* out) { *out = widen(1); }"""
    assert re.search(
        r"\b(0d36A0000000000000|3936146074321813504)\b", compile_source(source, "sm_80")[1]
    )


def test_records_and_constants_match():
    checks = [f"sizeof({struct}) == {dtype.itemsize}" for struct, dtype in RECORD_TYPES.items()]
    headers = "".join(source_of(path) for path in FOLDER.rglob("*.cuh"))
    for module in records, cuda_records, logarithm, bounds:
        constants = {k: v for k, v in vars(module).items() if isinstance(v, int | float)}
        checks += [f"{k} == {v!r}" for k, v in constants.items() if re.search(rf"\b{k}\b", headers)]
    assert len(checks) > 30
    lines = [
        '#include "statistics/summary.cuh"\n#include "search/bounds.cuh"',
        *(f"static_assert({check});" for check in checks),
    ]
    compile_source("\n".join(lines), "sm_80")

    kinds = {"i64": "i8", "u64": "u8", "i32": "i4", "u32": "u4", "double": "f8", "bool": "b1"}
    for struct in RECORD_TYPES.keys() - {"Summary"}:
        declared = [(field.name, kinds[field.type]) for field in fields_of(struct)]
        assert declared == [(name, code[1:]) for name, code in RECORD_TYPES[struct].descr if name]
    for struct in records.SplitParams, cuda_records.Dataset, cuda_records.Batch, cuda_records.Cells:
        assert tuple(field.name for field in fields_of(struct.__name__)) == struct._fields
