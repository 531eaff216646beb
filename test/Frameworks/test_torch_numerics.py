"""Range, cancellation and 16-bit rounding under `torch.compile`."""

import pytest
import torch
import torch.nn.functional as F

import scull.torch  # noqa: F401 (defines scull::norm_backward)


def compiled(fn):
    torch._dynamo.reset()
    return torch.compile(fn, backend="scull")


def with_gradient(fn, x):
    x = x.clone().requires_grad_()
    y = fn(x)
    weights = torch.linspace(-1, 0.5, y.numel()).reshape(y.shape).to(y.dtype)
    return y.detach(), *torch.autograd.grad(y, x, weights)


NORMS = {
    "std": lambda x: x.std(1),
    "var": lambda x: x.var(1, correction=0),
    "var_mean": lambda x: torch.stack(torch.var_mean(x, 1), 1),
    "std_mean": lambda x: torch.stack(torch.std_mean(x, 1), 1),
    "norm": lambda x: x.norm(dim=1),
    "norm_3": lambda x: torch.linalg.vector_norm(x, 3, 1),
    "normalize": lambda x: F.normalize(x, eps=0),
    "renorm": lambda x: x.renorm(2, 0, 0.5),
    "layer_norm": lambda x: F.layer_norm(x, [4], eps=1e-12),
    "rms_norm": lambda x: F.rms_norm(x, [4], eps=0.0),
    "group_norm": lambda x: F.group_norm(x[:, :, None], 1, eps=1e-12)[:, :, 0],
    "instance_norm": lambda x: F.instance_norm(x[None], eps=1e-12)[0],
    "batch_norm": lambda x: F.batch_norm(x.T, None, None, training=True, eps=1e-12).T,
}


@pytest.mark.parametrize("name", NORMS)
def test_norms_agree_with_f64_over_the_whole_range(name):
    row = torch.tensor([1.0, -0.5, 0.25, -1.0])
    rows = [row, row * 1e20, row * 2e38, row * 1e-23, torch.full([4], 7.3), row * 32 + 2**26]
    x = torch.stack(rows)
    for ours, exact in zip(
        with_gradient(compiled(NORMS[name]), x), with_gradient(NORMS[name], x.double()), strict=True
    ):
        ours, exact = ours.reshape(len(x), -1), exact.reshape(len(x), -1)
        slack = exact.abs().amax(1, keepdim=True).clamp(max=3e38) * 1e-5 + 1e-44
        assert (((ours - exact).abs() <= slack) | (ours == exact.float())).all(), (ours, exact)


def test_a_norm_that_overflows_has_a_gradient():
    _, dx = with_gradient(compiled(torch.linalg.vector_norm), torch.tensor([3e38, -3e38]))
    torch.testing.assert_close(dx, torch.tensor([-1, 1]) * 0.5**0.5)


DIRECTIONS = {
    "normalize": F.normalize,
    "normalize_1": lambda x: F.normalize(x, 1, [-1]),
    "cosine_similarity": lambda x: F.cosine_similarity(x, x.flip(1).abs()),
    "broadcast": lambda x: torch.nn.CosineSimilarity()(x, torch.tensor([[1, 2]])),
    "checkpoint": lambda x: torch.utils.checkpoint.checkpoint(F.normalize, x, use_reentrant=False),
}


@pytest.mark.parametrize("name", DIRECTIONS)
def test_a_direction_is_right_where_the_norm_itself_overflows(name):
    x = torch.tensor([[3e38, -2e38], [3.0, 4.0], [0.0, 0.0]])
    y, dx = with_gradient(compiled(DIRECTIONS[name]), x)
    exact, exact_dx = with_gradient(DIRECTIONS[name], x.double())
    torch.testing.assert_close(y, exact.float())
    torch.testing.assert_close(dx, exact_dx.float(), rtol=1e-3, atol=1e-43)


@pytest.mark.parametrize("order", [(0, 2, 1, 3), (0, 3, 1, 2)])
@pytest.mark.parametrize("fn", [lambda x: F.rms_norm(x, x.shape[-1:]), F.normalize])
def test_replaced_norms_have_eager_strides(fn, order):
    x = torch.randn(2, 3, 4, 5).permute(order)
    torch.testing.assert_close(compiled(fn)(x), fn(x), check_stride=True)


@pytest.mark.parametrize(
    "fn", [lambda x: F.rms_norm(x, [3]), lambda x: F.cosine_similarity(x, x, eps=-1.0)]
)
def test_replaced_norms_refuse_what_eager_refuses(fn):
    with pytest.raises(RuntimeError, match=r"normalized_shape|non-negative"):
        compiled(fn)(torch.ones(2, 4))


def test_a_second_derivative_of_a_mean_loss():
    def slope(x, scale):
        return torch.func.grad(lambda x: scale * F.mse_loss(x, x.flip(0).detach()))(x)

    second = torch.func.grad(lambda *xs: slope(*xs).square().sum(), (0, 1))
    x, scale = torch.randn(5), torch.tensor(1.5)
    torch.testing.assert_close(compiled(second)(x, scale), second(x, scale))


def test_rms_norm_in_inference():
    with torch.inference_mode():
        y = compiled(torch.nn.RMSNorm(2))(torch.tensor([3e20, -3e20]))
    torch.testing.assert_close(y, torch.tensor([1.0, -1.0]))


def test_frozen_batch_norm_far_from_its_mean():
    mean, variance = torch.tensor([-3e38]), torch.tensor([1e38])
    y = compiled(lambda x: F.batch_norm(x, mean, variance))(torch.tensor([[3e38]]))
    torch.testing.assert_close(y, torch.tensor([[6e19]]))


def test_a_norm_and_its_gradient_also_run_outside_a_region():
    x, one = torch.tensor([3e20, 4e20]), torch.tensor(1.0)
    (dx,) = torch.ops.scull.norm_backward([one], [x], "vector_norm", [0], [2.0])
    y = torch.ops.scull.norm([x], "normalize", [0], [2.0, 0.0])
    torch.testing.assert_close([dx, y], [torch.tensor([0.6, 0.8])] * 2)


def test_norms_under_torch_func_keep_their_gradients():
    gradient = torch.func.grad(lambda x: x.std() + x.norm(3) + F.rms_norm(x, [4]).sum())
    x = torch.randn(4)
    torch.testing.assert_close(compiled(gradient)(x), gradient(x))


def test_other_back_ends_keep_their_own_norms():
    compiled(torch.std)(torch.randn(4, requires_grad=True))
    assert not torch.ops.aten.rms_norm.default.py_kernels.keys() & {
        torch._C.DispatchKey.CompositeImplicitAutograd
    }
    assert torch._C.DispatchKey.AutogradCPU not in torch.ops.aten.std.correction.py_kernels


def also_returned(x):
    scaled = x * 1.37
    return (scaled - 0.5).amax(1) + (scaled @ torch.zeros_like(x).T).sum(1)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize(
    "fn",
    [
        lambda x: (x.softmax(1) - 0.5).amax(1),
        lambda x: (x.tanh() * 3 - 0.3).amin(1),
        lambda x: torch.linalg.vector_norm(x.exp() - 1.1, torch.inf, 1),
        also_returned,
    ],
)
def test_forward_and_backward_see_one_rounding(fn, dtype):
    x = torch.rand(64, 1, generator=torch.Generator().manual_seed(0)) + torch.tensor([0.0, -2.0])
    _, ours = with_gradient(compiled(fn), x.to(dtype))
    _, eager = with_gradient(fn, x.to(dtype))
    torch.testing.assert_close(ours, eager, rtol=0.05, atol=0.01)


@pytest.mark.parametrize(
    "finish",
    [
        torch.Tensor.long,
        torch.Tensor.float,
        torch.Tensor.half,
        torch.floor,
        torch.trunc,
        lambda x: x.sum(dtype=torch.float32),
        lambda x: x >= torch.full([1], 7.0),
        lambda x: x + torch.ones(1),
    ],
)
def test_a_value_is_rounded_before_it_changes_type_or_jumps(finish):
    x = torch.tensor([0.7], dtype=torch.bfloat16)
    assert torch.equal(compiled(lambda x: finish(x * 10))(x), finish(x * 10))


def test_narrowing_an_integer_wraps():
    x = torch.tensor([2**32 + 4, 2**31 - 1])
    assert compiled(lambda x: (x + 1).int())(x).tolist() == [5, -(2**31)]
