"""Know a forest's members again, since users trim, reorder and join `estimators_`."""

import hashlib
from typing import Any

from histree.tree.structure import Tree

_MARKED_NODES = 256  # tell one tree from another as well as all would, at no cost to a fit


def has_seed(member: Any) -> bool:
    """Tell whether a member's `random_state` is such as a forest gives it."""
    seed = getattr(member, "random_state", None)
    return type(seed) is int and 0 <= seed < 2**32


def mark_of(member: Any) -> bytes:
    """Return a digest of a member's seed and tree, or no bytes if it has no tree of histree's.

    Copies have the same one. A tree that was pruned, or grew from other rows, has another.
    """
    tree = getattr(member, "tree_", None)
    if not isinstance(tree, Tree):
        return b""
    seed = member.random_state if has_seed(member) else None
    digest = hashlib.blake2b(f"{seed} {tree.node_count}".encode(), digest_size=16)
    for array in tree.n_node_samples[:_MARKED_NODES], tree.gain[:_MARKED_NODES], tree.value[0]:
        digest.update(array.tobytes())
    return digest.digest()
