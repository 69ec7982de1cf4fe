"""One rank of NCCL."""

import sys

import torch
import torch.distributed as dist

dist.init_process_group("nccl", f"file://{sys.argv[1]}", rank=0, world_size=1)
numbers = torch.ones(1000, device="cuda")
dist.all_reduce(numbers, dist.ReduceOp.MAX)
dist.broadcast(numbers[:10], 0)
torch.cuda.synchronize()
dist.destroy_process_group()
