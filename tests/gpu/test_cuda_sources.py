"""The CUDA sources compile for real GPUs, as CuPy would compile them, and mirror the records."""

import dataclasses
import itertools
import re
import subprocess
from importlib.metadata import distribution

import pytest

from histree.data.limits import MAX_CLASSES
from histree_kernels import records
from histree_kernels.cpu.categories import charge, splits, subsets
from histree_kernels.cpu.grow import weighted_draws
from histree_kernels.cpu.search import bins
from histree_kernels.cpu.statistics import scale, summary
from histree_kernels.criteria import CRITERIA, ENTROPY
from histree_kernels.cuda import records as cuda_records
from histree_kernels.cuda.declarations import declarations
from histree_kernels.cuda.launcher import COMPILE_OPTIONS
from histree_kernels.cuda.signatures import FOLDER, fields_of, signatures, source_of

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")

CUPY_OPTIONS = ["-ftz=true", "--device-as-default-execution-space"]
ONLY_FOR_CART = """all_thresholds.cu random_thresholds.cu scan_histograms.cu subtree.cu
    subtree_categories.cu winners.cu""".split()  # noqa: SIM905
# The assembler is free to fuse a bare multiplication and addition, but not their .rn forms.
FUSABLE = re.compile(r"\b(?:fma|mad)\.[.\w]*f64|\b(?:mul|add|sub)\.f64")


def compile_source(source, architecture, options=COMPILE_OPTIONS):
    """Return the compiler's log, the PTX and the machine code."""
    options = [*options, *CUPY_OPTIONS, f"-arch={architecture}", "--ptxas-options=-v"]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
    log = bytes(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    ptx = bytes(nvrtc.nvrtcGetPTXSize(program)[1])
    nvrtc.nvrtcGetPTX(program, ptx)
    cubin = bytes(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    nvrtc.nvrtcDestroyProgram(program)
    return log.decode(), ptx.decode(), cubin


def criteria_of(path):
    """Return the criteria that a file is compiled for, or None alone if it takes none."""
    types = {p.type for kernel in signatures().values() if kernel.path == path for p in kernel[1]}
    if "SplitParams" not in types:
        return [None]
    criteria = [criterion for criterion in CRITERIA if not criterion.is_median]
    if path.name in ONLY_FOR_CART:
        return [criterion for criterion in criteria if criterion.options]
    if path.name == "nodes.cu":
        return [criterion for criterion in criteria if not criterion.counts_branches]
    return criteria


VARIANTS = {
    f"{path.relative_to(FOLDER)}-{criterion and criterion.name}": (path, criterion)
    for path in sorted(FOLDER.rglob("*.cu"))
    for criterion in criteria_of(path)
}


ARCHITECTURES = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"]


def pytest_generate_tests(metafunc):
    """Below full effort, compile each variant for the H100 and, in turn, for one other GPU."""
    if "architecture" not in metafunc.fixturenames:
        return
    cases = list(itertools.product(VARIANTS, ARCHITECTURES))
    if metafunc.config.getoption("--effort") < 1:
        others = itertools.cycle(name for name in ARCHITECTURES if name != "sm_90")
        cases = [(variant, name) for variant in VARIANTS for name in ("sm_90", next(others))]
    metafunc.parametrize(("variant", "architecture"), cases)


def test_compiles_with_no_spill_and_nothing_fused(variant, architecture):
    path, criterion = VARIANTS[variant]
    log, ptx, _ = compile_source(source_of(path, criterion), architecture)
    kernels = {name for name, kernel in signatures().items() if kernel.path == path}
    assert set(re.findall(r"Compiling entry function '(\w+)'", log)) == kernels
    assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}
    assert set(re.findall(r"(\d+) bytes stack frame", log)) == {"0"}  # nor any other local memory
    assert "warning" not in log
    assert not FUSABLE.findall(ptx)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_the_counting_loop_has_several_wide_loads_in_flight(criterion, tmp_path):
    """In each kernel, four loads of 16 codes must be issued with no atomic between them."""
    program = distribution("nvidia-cuda-nvdisasm").locate_file("nvidia/cu13/bin/nvdisasm")
    source = source_of(*VARIANTS[f"histograms/count.cu-{criterion}"])
    (tmp_path / "count.cubin").write_bytes(compile_source(source, "sm_90")[2])
    listing = subprocess.check_output([program, "-c", tmp_path / "count.cubin"], text=True)
    _, *kernels = re.split(r"^\.text\.\w+:", listing, flags=re.M)
    assert len(kernels) == 2
    for kernel in kernels:
        assert max(part.count("LDG.E.128") for part in kernel.split("ATOMS")) >= 4


def test_fusing_would_be_noticed():
    options = [option for option in COMPILE_OPTIONS if "fmad" not in option]
    assert FUSABLE.findall(
        compile_source(source_of(FOLDER / "search/all_thresholds.cu", ENTROPY), "sm_80", options)[1]
    )


def test_float32_is_widened_without_flushing():
    """The emulator keeps denormals whatever the source says, so only the PTX can show this."""
    source = (
        declarations(None)
        + """#include "columns.cuh"
        extern "C" __global__ void tiny(double* out) { *out = widen(1); }"""
    )
    assert re.search(
        r"\b(0d36A0000000000000|3936146074321813504)\b", compile_source(source, "sm_80")[1]
    )


def test_what_is_written_on_both_devices_matches():
    constants = {"PADDING": bins.PADDING, "LIMB": summary.LIMB}
    for name in "SUM_BITS", "EXACT_BITS", "MIN_TARGET_BITS", "COLLAPSE":
        constants[name] = getattr(scale, name)
    for name in "CHARGE", "LAST_RESORT", "FREE_CATEGORIES", "MOST_LARGE_CATEGORIES":
        constants[name] = getattr(charge, name)
    constants |= {
        "ID_MARGIN": charge._MARGIN,
        "ID_ROWS": charge._ID_ROWS,
        "EVEN_VARIANCE": charge._EVEN_VARIANCE,
        "MAX_EXHAUSTIVE": subsets.MAX_EXHAUSTIVE,
        "MAX_ORDERS": subsets.MAX_ORDERS,
        "MAX_EMPTY_BRANCHES": splits.MAX_EMPTY_BRANCHES,
        "MOST_CLASSES": MAX_CLASSES,
        "LARGE_RATE": weighted_draws.LARGE_RATE,
        "TAIL_DEVIATIONS": weighted_draws.TAIL_DEVIATIONS,
    }
    checks = [f"static_assert({name} == {value!r});" for name, value in constants.items()]
    files = "statistics/summary.cuh", "categories/splits.cuh", "grow/bootstrap.cu"
    headers = [declarations(ENTROPY), *(f'#include "{name}"' for name in files)]
    compile_source("\n".join(headers + checks), "sm_80")

    names = {struct: struct._fields for struct in (records.Routing, records.Paths)}
    for struct in cuda_records.Struct.__subclasses__():
        names[struct] = tuple(field.name for field in dataclasses.fields(struct))
    for struct, expected in names.items():
        assert tuple(field.name for field in fields_of(struct.__name__)) == expected
