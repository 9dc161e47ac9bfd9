"""RFC 6962 Merkle trees: growing one, and making and checking proofs. Nothing here knows of storage."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

HASH_BYTES = 32
EMPTY_ROOT = hashlib.sha256().digest()


class Node(NamedTuple):
    """The complete subtree of 2**level leaves whose last leaf is `last`."""

    last: int
    level: int


def leaf_hash(leaf: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + leaf).digest()


def parent_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def fold(hashes: Sequence[bytes]) -> bytes:
    """The root over complete subtrees that lie side by side, largest first."""
    if not hashes:
        return EMPTY_ROOT
    root = hashes[-1]
    for left in reversed(hashes[:-1]):
        root = parent_hash(left, root)
    return root


class Frontier:
    """The right edge of a growing tree: all that is needed to add a leaf or take the root."""

    def __init__(self, size: int = 0, hashes: Iterable[bytes] = ()) -> None:
        self.size = size
        self._hashes = list(hashes)

    def add(self, leaf: bytes) -> list[bytes]:
        """Add a leaf. Returns the hash of each subtree that it completes, from level 0 up."""
        completed = [leaf_hash(leaf)]
        while self.size >> (len(completed) - 1) & 1:
            completed.append(parent_hash(self._hashes.pop(), completed[-1]))
        self._hashes.append(completed[-1])
        self.size += 1
        return completed

    def root(self) -> bytes:
        return fold(self._hashes)


def cover(leaves: range) -> list[Node]:
    """The complete subtrees that make up one subtree of an RFC 6962 tree, largest first."""
    nodes, start = [], leaves.start
    while start < leaves.stop:
        level = (leaves.stop - start).bit_length() - 1
        start += 1 << level
        nodes.append(Node(start - 1, level))
    return nodes


def roots(subtrees: Iterable[range], hashes: Mapping[Node, bytes]) -> list[bytes]:
    return [fold([hashes[node] for node in cover(leaves)]) for leaves in subtrees]


def _halves(leaves: range) -> tuple[range, range]:
    split = 1 << ((len(leaves) - 1).bit_length() - 1)
    return leaves[:split], leaves[split:]


def inclusion_path(index: int, size: int) -> list[range]:
    """The subtrees whose roots prove that leaf `index` is in the tree of `size`, from the bottom up."""
    path, leaves = [], range(size)
    while len(leaves) > 1:
        left, right = _halves(leaves)
        leaves, sibling = (left, right) if index in left else (right, left)
        path.append(sibling)
    return path[::-1]


def consistency_path(old_size: int, size: int) -> list[range]:
    """The subtrees whose roots prove that the tree of `size` extends that of `old_size`, which is above 0."""
    path, leaves = [], range(size)
    while leaves.stop != old_size:
        left, right = _halves(leaves)
        leaves, sibling = (left, right) if old_size <= left.stop else (right, left)
        path.append(sibling)
    if leaves.start:  # from 0 it is the old root, which the verifier has
        path.append(leaves)
    return path[::-1]


def _climb(position: int, last: int, start: bytes, proof: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    """RFC 9162's walk to the root: the hash of the left siblings alone, and of all. None if the length is wrong."""
    left_only = whole = start
    for sibling in proof:
        if last == 0 or len(sibling) != HASH_BYTES:
            return None
        if position & 1 or position == last:
            left_only, whole = parent_hash(sibling, left_only), parent_hash(sibling, whole)
            while position and not position & 1:
                position, last = position >> 1, last >> 1
        else:
            whole = parent_hash(whole, sibling)
        position, last = position >> 1, last >> 1
    return (left_only, whole) if last == 0 else None


def is_included(index: int, size: int, leaf: bytes, proof: Sequence[bytes], root: bytes) -> bool:
    """RFC 9162 section 2.1.3.2. `leaf` is the leaf's hash."""
    if not 0 <= index < size or len(leaf) != HASH_BYTES:
        return False
    reached = _climb(index, size - 1, leaf, proof)
    return reached is not None and reached[1] == root


def is_consistent(old_size: int, size: int, old_root: bytes, root: bytes, proof: Sequence[bytes]) -> bool:
    """RFC 9162 section 2.1.4.2."""
    if not 0 < old_size <= size:
        return False
    if old_size == size or not proof:
        return old_size == size and not proof and old_root == root
    start, *rest = [old_root, *proof] if old_size.bit_count() == 1 else proof
    position, last = old_size - 1, size - 1
    while position & 1:
        position, last = position >> 1, last >> 1
    return _climb(position, last, start, rest) == (old_root, root)
