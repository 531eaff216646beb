"""Two processes with half of a batch each, against one process with all of it."""

import copy
import multiprocessing
import multiprocessing.connection
import os
import socket

import numpy as np
import pytest

STEPS = 3
SECONDS = 300


def run_pair(train, *arguments):
    """Each process imports only its own framework."""
    context = multiprocessing.get_context("spawn")
    processes = [context.Process(target=train, args=(rank, *arguments)) for rank in range(2)]
    for process in processes:
        process.start()
    try:
        # If one fails, the other would wait for it.
        running = {process.sentinel: process for process in processes}
        while running:
            ended = multiprocessing.connection.wait(list(running), SECONDS)
            assert ended, "the processes are stuck"
            for process in map(running.pop, ended):
                process.join()
                assert process.exitcode == 0
    finally:
        for process in processes:
            process.kill()
            process.join()


def replicate(model):
    import torch

    import scull.torch

    # Small buckets make Dynamo split the graph, so that reducing overlaps the backward pass.
    replica = torch.nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
    return torch.compile(replica, backend=scull.torch.backend)


def shard(model):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    import scull.torch

    mesh = init_device_mesh("cpu", (2,))
    # A block's parameters are gathered before it runs, and freed until its backward pass.
    for block in model:
        block.compile(backend=scull.torch.backend)
        fully_shard(block, mesh=mesh)
    return fully_shard(model, mesh=mesh)


def train_torch(rank, store, distribute):
    import torch
    from torch import nn

    import scull.torch

    gate = scull.torch.function(lambda x, w: x * scull.sigmoid(w))

    class Block(nn.Module):
        """Not a Sequential, since under DistributedDataParallel Dynamo skips PyTorch's modules."""

        def __init__(self):
            super().__init__()
            self.up, self.down = nn.Linear(512, 600), nn.Linear(600, 512)
            self.norm, self.gate = nn.LayerNorm(600), nn.Parameter(torch.randn(512))

        def forward(self, x):
            return x + gate(self.down(nn.functional.gelu(self.norm(self.up(x)))), self.gate)

    def gather(tensor):
        return tensor.full_tensor() if distribute is shard else tensor

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    torch.manual_seed(0)
    eager = nn.Sequential(Block(), Block())
    model = copy.deepcopy(eager)
    fast = distribute(model)
    optimisers = [torch.optim.SGD(net.parameters(), 0.1) for net in (model, eager)]
    for _ in range(STEPS):
        x, labels = torch.randn(2, 8, 512), torch.randint(5, (2, 8))
        nn.functional.cross_entropy(fast(x[rank]), labels[rank]).backward()
        nn.functional.cross_entropy(eager(x.flatten(0, 1)), labels.flatten()).backward()
        torch.testing.assert_close(
            [gather(p.grad) for p in model.parameters()], [p.grad for p in eager.parameters()]
        )
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    taken = {op for graph in scull.torch.report().graphs for op in graph.taken}
    assert {"aten.gelu.default", "aten.native_layer_norm_backward.default"} <= taken
    torch.distributed.destroy_process_group()


@pytest.mark.slow
def test_torch_distributed_data_parallel(tmp_path):
    run_pair(train_torch, tmp_path / "store", replicate)


@pytest.mark.slow
def test_torch_fully_shard(tmp_path):
    run_pair(train_torch, tmp_path / "store", shard)


def train_paddle(rank, port):
    # Only the first endpoint is listened on, by Paddle's store.
    endpoints = [f"127.0.0.1:{port}", "127.0.0.1:0"]
    os.environ.update(
        GLOO_SOCKET_IFNAME="lo",
        PADDLE_DISTRI_BACKEND="gloo",
        PADDLE_MASTER=endpoints[0],
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT=str(port),
        PADDLE_TRAINER_ID=str(rank),
        PADDLE_TRAINERS_NUM="2",
        PADDLE_CURRENT_ENDPOINT=endpoints[rank],
        PADDLE_TRAINER_ENDPOINTS=",".join(endpoints),
    )
    import paddle
    from paddle import nn

    import scull.paddle

    paddle.distributed.init_parallel_env()
    paddle.seed(0)
    eager = nn.Sequential(nn.Linear(16, 32), nn.LayerNorm(32), nn.GELU(), nn.Linear(32, 5))
    model = scull.paddle.compile(copy.deepcopy(eager))
    fast = paddle.DataParallel(model)
    optimisers = [paddle.optimizer.SGD(0.1, net.parameters()) for net in (model, eager)]
    for _ in range(STEPS):
        x, labels = paddle.randn([2, 8, 16]), paddle.randint(0, 5, [2, 8])
        nn.functional.cross_entropy(fast(x[rank]), labels[rank]).backward()
        nn.functional.cross_entropy(eager(x.flatten(0, 1)), labels.flatten()).backward()
        for found, expected in zip(model.parameters(), eager.parameters(), strict=True):
            # The tolerances of PyTorch's `assert_close`, as above.
            np.testing.assert_allclose(found.grad.numpy(), expected.grad.numpy(), 1.3e-6, 1e-5)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.clear_grad()
    report = model.report(x[rank])
    assert report.regions and not report.fallback, str(report)
    # The first process has the store, so it must not end before the other.
    paddle.distributed.barrier()


# Paddle has no store in a file, and its own listens on every interface.
@pytest.mark.slow
def test_paddle_data_parallel():
    # Paddle has no file store.
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    run_pair(train_paddle, port)
