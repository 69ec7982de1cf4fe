"""A small transformer. The argument chooses how it is annotated or profiled."""

import contextlib
import json
import sys

import torch

mode = sys.argv[1]
torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 2).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(8, 64, 256, device="cuda")
annotate = torch.cuda.nvtx.range if mode == "annotated" else contextlib.nullcontext


def train(steps):
    for _ in range(steps):
        optimizer.zero_grad()
        with annotate("forward"):
            loss = model(batch).square().mean()
        with annotate("gradients"):
            loss.backward()
        optimizer.step()
    torch.cuda.synchronize()


train(3)
if mode == "profiler":
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        train(20)
    kernels = [
        event
        for event in profile.events()
        if event.device_type == torch.autograd.DeviceType.CUDA
        and not event.is_user_annotation
        and not event.name.startswith(("Memcpy", "Memset"))
    ]
    print(json.dumps({"count": len(kernels), "ns": 1000 * sum(k.device_time for k in kernels)}))
elif mode == "emit_nvtx":
    with torch.autograd.profiler.emit_nvtx(record_shapes=True):
        train(5)
else:
    if mode == "annotated":
        torch.cuda.profiler.start()
    train(20)
