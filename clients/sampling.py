"""Seeded samples."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def draw(items: Sequence[T], group_of: Callable[[T], str], seed: int, size: int) -> list[T]:
    """Draws one item of each group, and then from each in proportion to the square root of its size.

    A larger sample begins with the smaller one, so that a run can be extended.
    """

    def lot(item: T) -> bytes:
        return hashlib.blake2b(f"{seed} {item}".encode(), digest_size=8).digest()

    groups: dict[str, list[tuple[bytes, int]]] = defaultdict(list)
    for index, item in enumerate(items):
        groups[group_of(item)].append((lot(item), index))
    turns = [
        (place / math.sqrt(len(group)), member)
        for group in groups.values()
        for place, member in enumerate(sorted(group)[:size])
    ]
    return [items[index] for _, (_, index) in sorted(turns)[:size]]


def draw_in_order(items: Sequence[T], group_of: Callable[[T], str], seed: int, size: int) -> list[T]:
    """The same sample, in the order of `items`."""
    drawn = set(draw(items, group_of, seed, size))
    return [item for item in items if item in drawn]
