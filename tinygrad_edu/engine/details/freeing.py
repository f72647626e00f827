"""What happens to memory when a graph is freed, on two platforms where that needs care."""

import sys

import numpy as np

from ..op import Node

# Linux's malloc would hand each step's arrays back to the system, and fetch them again page by page
# for the next, which can take longer than the arithmetic. It keeps twice as much as the largest
# block that it has seen freed, up to 32 MB (see mallopt(3)). So show it one, left untouched.
if sys.platform == "linux":
    np.empty(30 * 2**20, np.uint8)

# Freeing a node frees its inputs, which free theirs, one call inside another. Python guards against
# that, but in a browser the guard comes too late, and 3,000 ops in a row end the interpreter.
_waiting: list[object] = []


def free_in_turn(node: Node) -> None:
    """Put the node's inputs in a queue. Only the outermost call takes them out, and lets go."""
    _waiting.append(getattr(node, "inputs", ()))
    node.inputs = ()
    if len(_waiting) == 1:
        _waiting.insert(0, None)  # so that the calls that follow see that they are not outermost
        while _waiting:
            _waiting.pop()


class Freeable(Node):
    __slots__ = ()

    if sys.platform == "emscripten":  # elsewhere it would only cost time
        __del__ = free_in_turn
