"""Plays a CUDA program, and its kernels, on the stand-in for the driver and CUPTI."""

import ctypes
import os
import sys
from ctypes import addressof, c_float, c_int, c_size_t, c_uint, c_void_p, sizeof

driver = ctypes.CDLL("libcuda.so.1")
ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
N = 64


def allocate(values, kind=c_float, name=None):
    array = (kind * len(values))(*values)
    driver.program_allocates(array, c_size_t(sizeof(array)), name)
    return array


def pointer(array, skipped=0):
    return c_void_p(addressof(array) + 4 * skipped)


def launch(symbol, geometry, parameters, kernel, nanoseconds):
    count = len(parameters)
    driver.program_launches(
        symbol.encode(),
        (c_uint * 4)(*geometry),
        (c_void_p * count)(*map(addressof, parameters)),
        (c_size_t * count)(*map(sizeof, parameters)),
        c_size_t(count),
        ctypes.CFUNCTYPE(None)(kernel),
        nanoseconds,
    )


class Span(ctypes.Structure):
    _fields_ = (("count", c_int), ("values", c_void_p))


both = allocate([*range(N * N), *[0] * (N * N)])
weights = allocate([2, 3], name=b"weights")
table = allocate([addressof(both)], c_size_t)
counts = allocate([5] * 32, c_int)


def transpose():
    for i in range(N * N):
        both[N * N + i] = 0.5 * weights[1] * both[i % N * N + i // N]


def count_up():
    counts[:] = [6] * 32


def doubled():
    weights[:] = [4, 6]


for _ in range(3):
    given = [pointer(both, N * N), pointer(both), c_void_p(), c_float(0.5), c_int(N)]
    launch("_Z9transposePfPKfS1_fi", (4, 4, 16, 16), given, transpose, 20_000)
launch("_Z6gatherPfPS_", (1, 1, 32, 1), [pointer(both), pointer(table)], lambda: None, 15_000)
launch("_Z5twicePfPKf", (1, 1, 2, 1), [pointer(weights), pointer(weights)], doubled, 10_000)
launch("count_up", (1, 1, 32, 1), [Span(32, addressof(counts))], count_up, 14_500)
launch("_Z4tinyPf", (1, 1, 1, 1), [pointer(both)], lambda: None, 500)
print("the program's own line", sys.argv[1:])
sys.exit(7)
