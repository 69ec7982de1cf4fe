import torch
import triton
import triton.language as tl
from torch.cuda.nvtx import range as nvtx_range


@triton.jit
def double_it(pointer, size: tl.constexpr):
    offsets = tl.arange(0, size)
    tl.store(pointer + offsets, 2 * tl.load(pointer + offsets))


values = torch.ones(128, device="cuda")
with nvtx_range("triton"):
    for _ in range(3):
        double_it[(1,)](values, 128)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    with nvtx_range("add"):
        values.add_(1)
    with nvtx_range("double"):
        double_it[(1,)](values, 128)
with nvtx_range("replay"):
    for _ in range(10):
        graph.replay()
print(values[0].item())
