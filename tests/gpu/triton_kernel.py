"""Triton reads a kernel's source, so it must be at the top level of a module."""

import triton
import triton.language as tl


@triton.jit
def square(values, size: tl.constexpr):
    at = values + tl.program_id(0) * size + tl.arange(0, size)
    tl.store(at, tl.load(at) * tl.load(at))
