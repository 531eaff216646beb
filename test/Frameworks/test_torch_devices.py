"""Which GPUs the back end uses. The CUDA tensors here are fake."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import scull
from scull.torch import _devices
from scull.torch._regions import Region, plan


@pytest.fixture(autouse=True)
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda gpu: (8 - gpu.index, 0))
    _devices.gpu_objection.cache_clear()
    yield
    _devices.gpu_objection.cache_clear()


@pytest.fixture
def checks(monkeypatch):
    """Has the CPU stand in for the GPU in the check, and lists the devices that were checked."""
    devices, check = [], _devices.find_wrong_answer

    def check_the_cpu(device):
        devices.append(str(device))
        return check(torch.device("cpu"))

    monkeypatch.setattr(_devices, "find_wrong_answer", check_the_cpu)
    return devices


def reasons_on(device):
    with torch._subclasses.FakeTensorMode():
        planned = plan(make_fx(lambda x: x.exp())(torch.empty(4, device=device)).graph)
    return list(planned.reasons.values())


def test_a_graph_with_a_gpu_is_planned_for_it(checks):
    def f(x, number, host):
        return (x * number).exp().sum(1), host.exp() + 1

    with torch._subclasses.FakeTensorMode():
        inputs = torch.empty(4, 8, device="cuda"), torch.empty(()), torch.empty(3)
        planned = plan(make_fx(f)(*inputs).graph)
    (region,) = (step for step in planned.steps if isinstance(step, Region))
    assert [output.meta["val"].device.type for output in region.outputs] == ["cuda"]
    assert len(region.nodes) == 3
    assert set(planned.reasons.values()) == {
        "a tensor is not on cuda:0, where Scull runs this graph"
    }
    assert checks == ["cuda:0"]


def test_an_old_gpu_is_left_to_pytorch():
    with pytest.warns(UserWarning, match="older than sm_75, so PyTorch runs the graphs on cuda:1"):
        assert reasons_on("cuda:1") == ["the GPU is older than sm_75"]


def test_a_gpu_that_does_not_open_is_left_to_pytorch(monkeypatch):
    def refuse(device):
        raise scull.ScullError("there is no CUDA driver\nand more")

    monkeypatch.setattr(_devices, "find_wrong_answer", refuse)
    with pytest.warns(UserWarning, match="no CUDA driver") as warned:
        for _ in range(2):
            assert reasons_on("cuda:0") == ["Scull cannot run on cuda:0: there is no CUDA driver"]
    assert sum("no CUDA driver" in str(each.message) for each in warned) == 1


@pytest.mark.parametrize("wrong", [scull.expm1, lambda x: x * float("nan")])
def test_a_gpu_that_miscounts_is_left_to_pytorch(checks, monkeypatch, wrong):
    monkeypatch.setattr(scull, "exp", wrong)
    with pytest.warns(UserWarning, match="check of cuda:0"):
        assert reasons_on("cuda:0") == ["Scull's check of cuda:0 got a math function wrong"]
