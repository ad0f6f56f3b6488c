"""Launches the kernels of one compiled .cu file, and words their faults."""

import ctypes
import functools
import re
import subprocess
from pathlib import Path

from emulator.arguments import Signature, Word
from emulator.build import NATIVE
from emulator.errors import EmulatorError
from emulator.memory import process_heap
from emulator.runtime import Fault, Kernel, load_runtime

MAX_GRID = 2**31 - 1
MAX_BLOCK = 1024
DEFAULT_SHARED_BYTES = 48 << 10  # that a block may have without an opt-in


class RawKernel:
    """A kernel with CuPy's call, and its opt-in to more shared memory."""

    def __init__(self, module, name, convert):
        self._module, self._name, self._convert = module, name, convert
        self._most_bytes = DEFAULT_SHARED_BYTES - module.static_bytes(name)

    @property
    def max_dynamic_shared_size_bytes(self):
        return self._most_bytes

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, n_bytes):
        if n_bytes + self._module.static_bytes(self._name) > self._module.shared_limit:
            raise EmulatorError("invalid opt-in", f"{self._name} cannot have {n_bytes} more bytes")
        self._most_bytes = n_bytes

    def __call__(self, grid, block, args, *, shared_mem=0):
        if shared_mem > self._most_bytes:
            detail = f"{self._name} may have {self._most_bytes} dynamic bytes, not {shared_mem}"
            raise EmulatorError("invalid launch", detail)
        args = [Word(arg) if type(arg) is int else self._convert(arg) for arg in args]
        self._module.launch(self._name, *grid, *block, args, shared_mem)


class Module:
    def __init__(self, library_path, seeds, checks, seconds_per_block, shared_limit):
        self.shared_limit = shared_limit
        self._library_path = str(library_path)
        self._seeds = seeds
        self._settings = checks, seconds_per_block
        self._launch = load_runtime().emulator_launch

    def kernel(self, name, convert):
        """Return a kernel that is called as CuPy's are. `convert` makes Pointers of arguments."""
        return RawKernel(self, name, convert)

    def static_bytes(self, name):
        """Return the size of a kernel's shared variables."""
        return _find_kernel(self._library_path, name)[0].static_bytes

    def launch(self, name, grid, block, args, dynamic_bytes=0):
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
        shape = grid, block, dynamic_bytes
        if not self._launch(kernel, *shape, packed, len(packed), seed, *self._settings, fault):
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
