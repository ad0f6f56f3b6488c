"""Launches the kernels of one compiled .cu file, and words their faults."""

import ctypes
import functools
import re
import subprocess
from pathlib import Path

from emulator.arguments import Signature
from emulator.build import NATIVE
from emulator.errors import EmulatorError
from emulator.memory import process_heap
from emulator.runtime import Fault, Kernel, load_runtime

MAX_GRID = 2**31 - 1
MAX_BLOCK = 1024


class Module:
    def __init__(self, library_path, seeds, checks, seconds_per_block):
        self._library_path = str(library_path)
        self._seeds = seeds
        self._settings = checks, seconds_per_block
        self._launch = load_runtime().emulator_launch

    def launch(self, name, grid, block, args):
        """Run a kernel to its end, or raise EmulatorError at its first fault."""
        kernel, signature = _find_kernel(self._library_path, name)
        max_block = min(kernel.max_threads, MAX_BLOCK)
        if not (1 <= grid <= MAX_GRID and 1 <= block <= max_block):
            raise EmulatorError(
                "invalid launch",
                f"{name} takes 1 to {MAX_GRID} blocks of 1 to {max_block} threads, "
                f"not {grid} of {block}",
            )
        packed, seed, fault = signature.pack(args), self._seeds.getrandbits(64), Fault()
        if not self._launch(kernel, grid, block, packed, len(packed), seed, *self._settings, fault):
            raise self._explain(name, kernel, fault)

    def _explain(self, name, kernel, fault):
        heap = process_heap()
        kind = "use after free" if heap.is_freed(fault.address) else fault.kind.decode()
        detail = fault.detail.decode()
        if fault.address and not kernel.module_begin <= fault.address < kernel.shared_end:
            detail += f", at {heap.describe(fault.address)}"
        where = [f"kernel {name}", f"block {fault.block}", f"thread {fault.thread}"]
        if kernel.module_begin <= fault.instruction < kernel.shared_begin:
            offset = fault.instruction - kernel.module_begin
            if lines := _source_lines(self._library_path, offset):
                where.append(" called from ".join(lines))
        return EmulatorError(kind, f"{detail} ({', '.join(where)})")


@functools.cache
def _find_kernel(library_path, name):
    library = ctypes.CDLL(library_path)
    try:
        kernel = Kernel.in_dll(library, f"emulator_kernel_{name}")
    except ValueError:
        raise EmulatorError("unknown kernel", f'no extern "C" kernel is named {name}') from None
    return kernel, Signature(name, kernel.parameters)


def _source_lines(library_path, offset):
    """Return the inlined calls at an instruction, innermost first, without the emulator's own."""
    command = ["addr2line", "--inlines", "--exe", library_path, hex(offset)]
    try:
        listing = subprocess.run(command, capture_output=True, text=True).stdout
    except OSError:
        return []
    frames = [(Path(path), line) for path, line in re.findall(r"^(.+):([1-9]\d*)", listing, re.M)]
    return [f"{path.name}:{line}" for path, line in frames if path.parent.name != NATIVE.name]
