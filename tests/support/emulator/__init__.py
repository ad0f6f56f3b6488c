"""Runs unmodified CUDA kernels on the CPU, and checks what hardware would let pass.

A block's threads are fibers that give way at barriers and warp operations. Blocks and threads run
in a seeded, shuffled order, and new memory is poisoned. It needs Linux, g++ and binutils, and says
nothing about speed on a GPU.

With ``checks=True`` every load and store is checked as well:

- It must be aligned, and lie in a live buffer, a shared variable, or the dynamic shared memory that
  the launch asked for. A vector's alignment is checked in either mode.
- What is read must be initialised, but padding never is. So a load of 1, 2, 4 or 8 bytes needs the
  first byte of each 4, and any other struct copy needs some byte. The copy is wholly initialised.
- Two accesses to a byte by different threads race unless both are reads, both are atomics, or a
  barrier lies between them. ``__syncwarp`` is a barrier for its lanes; shuffles and votes are not.
  Nothing orders the blocks of one launch.
"""

from emulator.arguments import Pointer
from emulator.device import Buffer, Emulator
from emulator.errors import EmulatorError
from emulator.module import Module

__all__ = ["Buffer", "Emulator", "EmulatorError", "Module", "Pointer"]
