"""Finds the shared variables in a module's assembly, which C++ itself has no way to list."""

import re

# Not a multiple of the page size, so that variables spread over the cache.
GAP_BYTES = 4096 + 64

SHARED_VARIABLE = re.compile(
    r"""(?P<section>^\t\.section\t\.bss\..*\n)
    (?P<definition>(?:\t\..*\n)*?(?P<name>[\w.$]+):\n\t\.zero\t(?P<size>\d+)\n)""",
    re.MULTILINE | re.VERBOSE,
)
FUNCTION = re.compile(
    r"^\t\.type\t(?P<name>[\w.$]+), [@%]function\n(?P<body>.*?)^\t\.size\t(?P=name),",
    re.MULTILINE | re.DOTALL,
)
SYMBOL = re.compile(r"[A-Za-z_][\w.$]*")


def lay_out_shared_memory(assembly, kernels):
    """Yield the assembly with gaps around shared variables, then a table of each kernel's own.

    The gaps expose accesses out of bounds. The tables spare each block from poisoning the
    variables of every other kernel.
    """
    sizes = {found["name"]: found["size"] for found in SHARED_VARIABLE.finditer(assembly)}
    mentions = {
        found["name"]: set(SYMBOL.findall(found["body"])) for found in FUNCTION.finditer(assembly)
    }
    gap = f"\t.zero\t{GAP_BYTES}\n"
    yield SHARED_VARIABLE.sub(rf"\g<section>{gap}\g<definition>{gap}", assembly)
    yield '\t.section\t.data.rel.ro,"aw"\n\t.balign\t8'
    for kernel in kernels:
        yield f"emulator_shared_{kernel}:"
        for name in sorted(_reachable(kernel, mentions) & sizes.keys()):
            yield f"\t.quad\t{name}, {sizes[name]}"
        yield "\t.quad\t0, 0"


def _reachable(function, mentions):
    reached, pending = set(), [function]
    while pending:
        new = mentions.get(pending.pop(), set()) - reached
        reached |= new
        pending += new
    return reached
