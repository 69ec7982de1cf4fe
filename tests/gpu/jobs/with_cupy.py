import cupy
from cupyx.profiler import time_range

increment = cupy.RawKernel(
    'extern "C" __global__ void increment(float *x) { x[threadIdx.x] += 1; }', "increment"
)
values = cupy.zeros(32, dtype=cupy.float32)
with time_range("raw", color_id=1):
    for _ in range(7):
        increment((1,), (32,), (values,))
print(values.get()[0])
