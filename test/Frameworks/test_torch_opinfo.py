"""PyTorch's own OpInfo samples, through the back end from AOTAutograd on, forward and backward.

SCULL_OPINFO_SAMPLES is the number of f32 samples for each op, spread evenly over PyTorch's list.
Each other type gets a quarter as many. Run with -s to see the counts.
"""

import contextlib
import os
from collections import Counter

import pytest
import torch
import torch._inductor.inductor_prims  # defines prims::fma
from torch._functorch.aot_autograd import aot_function
from torch._prims_common import check_significant_strides
from torch._subclasses import FakeTensorMode
from torch.testing._internal import common_methods_invocations as invocations
from torch.testing._internal.opinfo.core import SampleInput
from torch.utils import _pytree as pytree

import scull.torch
from scull.torch._backend import get_aot_settings
from scull.torch._decompositions import DECOMPOSITIONS
from scull.torch._lowerings.table import RULES
from scull.torch._overrides import own_formulas

aten, F = torch.ops.aten, torch.nn.functional
SAMPLES = int(os.environ.get("SCULL_OPINFO_SAMPLES", "4"))
OTHER_TYPES = [torch.float64, torch.bfloat16, torch.float16, torch.int64, torch.int32, torch.bool]
OTHER_TYPES += [torch.uint8, torch.int16]

FUNCTIONAL = """relu leaky_relu hardtanh hardsigmoid hardswish elu softplus silu gelu layer_norm
group_norm batch_norm instance_norm rms_norm normalize cosine_similarity mse_loss huber_loss
smooth_l1_loss l1_loss binary_cross_entropy_with_logits nll_loss cross_entropy mish linear conv1d
conv2d conv3d conv_transpose1d conv_transpose2d max_pool2d max_pool3d avg_pool2d avg_pool3d
adaptive_avg_pool2d adaptive_avg_pool3d embedding prelu celu glu hardshrink softshrink threshold
pad.reflect pad.replicate interpolate.nearest interpolate.linear unfold logsigmoid
soft_margin_loss"""
COMPUTING = """sqrt rsqrt exp expm1 log log1p tanh sigmoid erf sin cos floor ceil trunc neg abs sign
sgn add sub rsub mul div.no_rounding_mode true_divide reciprocal square pow __rpow__ maximum minimum
clamp clamp_min clamp_max addcmul addcdiv lerp eq ne lt le gt ge logical_and logical_or logical_xor
logical_not bitwise_and bitwise_or bitwise_xor bitwise_not isnan isinf isfinite where masked_fill
tril triu softmax softmax.with_dtype log_softmax torch.ops.aten._safe_softmax.default
_softmax_backward_data native_dropout_backward sum mean amax amin max.reduction_no_dim
min.reduction_no_dim any all var std var_mean std_mean logsumexp linalg.vector_norm renorm
native_layer_norm _native_batch_norm_legit sinh cosh asin acos atan asinh acosh atanh atan2 log2
log10 exp2 round floor_divide remainder fmod div.floor_rounding div.trunc_rounding prod mm bmm mv
dot addmm baddbmm addmv addr index_select index_add index_copy gather scatter scatter_add
scatter_reduce.sum scatter_reduce.amax cumsum argmax argmin max.reduction_with_dim
min.reduction_with_dim sort topk aminmax count_nonzero frac isneginf isposinf logaddexp logit
nan_to_num nansum xlogy cdist masked_scatter deg2rad rad2deg diag_embed heaviside linalg.cross
logaddexp2 sinc special.entr special.xlog1py take trace vdot diagonal_scatter _unsafe_masked_index
_unsafe_masked_index_put_accumulate"""
# The back end takes these only between other ops, so they are tested between two copies.
MOVING = """clone view permute transpose t unsqueeze squeeze squeeze.multiple expand slice select
split split_with_sizes cat stack flip full zeros ones scalar_tensor full_like zeros_like ones_like
fill float bfloat16 long bool new_zeros new_ones new_full unbind repeat constant_pad_nd
slice_scatter select_scatter roll nn.functional.pixel_shuffle nn.functional.pixel_unshuffle
nn.functional.channel_shuffle as_strided diagonal unfold rot90 eye alias_copy diagonal_copy
expand_copy squeeze_copy t_copy transpose_copy unfold_copy unsqueeze_copy"""
NAMES = [*COMPUTING.split(), *(f"nn.functional.{n}" for n in FUNCTIONAL.split()), *MOVING.split()]


def with_number(op):
    return lambda x, y, **kwargs: op(x, 3, **kwargs)


# Overloads that no OpInfo reaches, each with the OpInfo whose samples it borrows.
BORROWED = {
    **{
        f"{name}.Scalar": (name, with_number(getattr(aten, name).Scalar))
        for name in [
            "add",
            "sub",
            "rsub",
            "mul",
            "eq",
            "ne",
            "lt",
            "le",
            "gt",
            "ge",
            "remainder",
            "fmod",
        ]
    },
    **{
        f"{name}.Scalar": ("neg", lambda x, name=name: getattr(aten, name).Scalar(x.long(), 6))
        for name in ["bitwise_and", "bitwise_or", "bitwise_xor"]
    },
    "div.Scalar_mode": ("neg", lambda x: aten.div.Scalar_mode(x, 3, rounding_mode="floor")),
    "arange": ("neg", lambda x: [x.sum() * torch.arange(*b) for b in [(5,), (2, 5), (9, -4, -3)]]),
    "index": ("tril", lambda x, *_: x[..., torch.tensor([[0], [-1]]), torch.tensor([-1, 0, 0])]),
    # In f16 its gradient is that of a rounded result, which a pole magnifies.
    "tan": ("tan", torch.tan),
    # Of bytes, PyTorch's decomposition rounds otherwise than its kernel.
    "bilinear": ("nn.functional.interpolate.bilinear", F.interpolate),
    # PyTorch cannot trace some of the samples of these two.
    "index_fill": (
        "tril",
        lambda x, *_: [x.index_fill(-1, torch.tensor([0, -1]), v) for v in (2.0, x.detach().sum())],
    ),
    "index_put": (
        "tril",
        lambda x, *_: [
            x.index_put((torch.tensor([0, -1]),), x[1] * 2, adds) for adds in (False, True)
        ],
    ),
    "masked index_put": ("neg", lambda x: x.index_put((x > 0,), torch.tensor(2.0), True)),
    "sort.stable": ("tril", lambda x, *_: x.floor().sort(stable=True, descending=True)),
    "peaks": (
        "tril",
        lambda x, *_: F.max_pool2d(
            x.expand(2, 1, *x.shape)[..., :, :].flatten(1, -3), 2, 1, 1, return_indices=True
        ),
    ),
    # Most samples of these two have a divisor or an offset, which stay with PyTorch.
    "avg_pool2d": ("tril", lambda x, *_: F.avg_pool2d(x.view(1, -1, *x.shape[-2:]), 3, 2, 1)),
    "as_strided": ("tril", lambda x, *_: (x * 2).as_strided((2, 3), (1, 1)) * 2),
    "fold": ("tril", lambda x, *_: F.fold(x.flatten()[:6].repeat(4).view(4, 6), (3, 4), 2)),
    "affine_grid": (
        "tril",
        lambda x, *_: F.affine_grid(x.flatten()[:6].view(1, 2, 3), [1, 1, 3, 4], False),
    ),
    "div.Scalar": ("true_divide", with_number(aten.div.Scalar)),
    "div.Tensor_mode": ("true_divide", lambda x, y: torch.div(x, y, rounding_mode=None)),
    "clamp": ("neg", lambda x: x.clamp(-1, 2.5)),
    "clamp_min": ("clamp_min", with_number(torch.clamp_min)),
    "clamp_max": ("clamp_max", with_number(torch.clamp_max)),
    "pow.Scalar": ("neg", lambda x: 1.5**x),
    "lerp.Tensor": ("add", lambda x, y, **_: torch.lerp(x, y, y / 9)),
    "masked_fill.Tensor": ("neg", lambda x: x.masked_fill(x > 0, x.sum())),
    "any": ("neg", lambda x: (x.any(), x.any(-1), x.any((-1,)))),
    "all": ("neg", lambda x: (x.all(), x.all(-1), x.all((-1,)))),
    "slice_backward": ("t", lambda x: x.expand(3, *x.shape)[1:].exp()),
    "select_backward": ("t", lambda x: x.expand(3, *x.shape)[-1].exp()),
    "no_stats": ("tril", lambda x, *_: torch.batch_norm(x, *[None] * 4, True, 0.1, 1e-5, False)),
    "fma": ("mul", lambda x, y: torch.ops.prims.fma(x.detach(), y.detach(), x.detach())),
    "copy": ("neg", lambda x: aten.copy(x.detach().double(), x.detach()) * 2),
    "alias": ("neg", lambda x: aten.alias(x * 2).detach() * x),
    "_unsafe_view": ("neg", lambda x: aten._unsafe_view(x.contiguous() * 2, [-1]) * 2),
    "convert_element_type": (
        "neg",
        lambda x: torch.ops.prims.convert_element_type(x.detach(), torch.half) * 2,
    ),
}

counts = Counter()
taken = Counter()
finished = set()


def find(name):
    (info,) = (info for info in invocations.op_db if info.full_name == name)
    return info


def spread(samples, count):
    return (
        samples
        if len(samples) <= count
        else samples[len(samples) // count // 2 :: len(samples) // count][:count]
    )


def tensors_of(tree):
    return [x for x in pytree.tree_leaves(tree) if isinstance(x, torch.Tensor)]


def run(fn, tensors):
    """Returns the results, and then the gradients of a fixed weighting of them."""
    inputs = [x.detach().requires_grad_(x.requires_grad) for x in tensors]
    results = tensors_of(fn(*inputs))
    varied = [x for x in inputs if x.requires_grad]
    live = [y for y in results if y.requires_grad]
    if not varied or not live:
        return results, []
    generator = torch.Generator().manual_seed(0)
    # Eighths are exact in every type, so a run in f64 gets the same weights.
    weights = [(torch.randint(-8, 9, y.shape, generator=generator) / 8).to(y.dtype) for y in live]
    return results, list(torch.autograd.grad(live, varied, weights, materialize_grads=True))


def assert_as_good(actual, eager, exact):
    """Passes within PyTorch's default tolerance, or with at most twice eager's error from f64."""
    try:
        torch.testing.assert_close(actual, eager, equal_nan=True)
    except AssertionError:
        if not eager.is_floating_point() or eager.dtype == torch.float64:
            raise
        assert (actual.dtype, actual.shape) == (eager.dtype, eager.shape)
        truth = exact()
        # Where an intermediate of eager's overflowed in 16 bits, it has no error to compare with.
        judged = eager.isfinite() | ~truth.isfinite() | (eager.element_size() > 2)
        actual, eager, truth = actual[judged], eager[judged], truth[judged]
        try:
            torch.testing.assert_close(actual, truth.to(eager.dtype), equal_nan=True)
        except AssertionError:
            if not (actual - truth).norm() <= 2 * (eager - truth).norm():
                raise
        counts["tensors judged against f64"] += 1


def check(op, sample, between_copies):
    leaves, nesting = pytree.tree_flatten(((sample.input, *sample.args), sample.kwargs))
    tensors = tensors_of(leaves)

    def fn(*inputs):
        # Ops may update running statistics, and each run must start from the same ones.
        fresh = (
            x.clone() if between_copies or (not x.requires_grad and x.ndim == 1) else x
            for x in inputs
        )
        filled = [next(fresh) if isinstance(x, torch.Tensor) else x for x in leaves]
        args, kwargs = pytree.tree_unflatten(filled, nesting)
        results = tensors_of(op(*args, **kwargs))
        return [y.clone().clone() for y in results] if between_copies else results

    def in_f64():
        return run(fn, [x.double() if x.is_floating_point() else x for x in tensors])

    expected = run(fn, tensors)
    scull.torch.report(clear=True)
    with own_formulas():
        actual = run(aot_function(fn, **get_aot_settings()), tensors)
    for part in range(2):
        for i, (ours, theirs) in enumerate(zip(actual[part], expected[part], strict=True)):
            assert_as_good(ours, theirs, lambda part=part, i=i: in_f64()[part][i])
    for ours, theirs in zip(actual[0], expected[0], strict=True):
        assert check_significant_strides(ours, theirs, only_cuda=False)[0]

    ops = sum((graph.taken for graph in scull.torch.report().graphs), Counter())
    taken.update(ops)
    counts["samples"] += 1
    counts["samples with a region"] += bool(ops)
    counts["samples with gradients"] += bool(expected[1])


def check_samples(info, op, types, between_copies=False):
    for dtype in types:
        if dtype not in info.supported_dtypes("cpu"):
            continue
        torch.manual_seed(0)
        gradients = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
        samples = list(info.sample_inputs("cpu", dtype, requires_grad=gradients))
        # The back end leaves empty tensors alone, so they would use up the count for nothing.
        samples = [s for s in samples if all(x.numel() for x in tensors_of((s.input, s.args)))]
        for sample in spread(samples, SAMPLES if dtype == torch.float32 else SAMPLES // 4):
            try:
                check(op, sample, between_copies)
            except Exception as error:
                error.add_note(f"{dtype}: {sample.summary()}")
                raise


def types_for(info):
    others = OTHER_TYPES if SAMPLES >= 4 else []
    return [torch.float32, *others] if torch.float32 in info.dtypes else [torch.bool, *others]


@pytest.mark.parametrize("name", NAMES)
def test_op(name):
    info = find(name)
    check_samples(info, info.op, types_for(info), between_copies=name in MOVING.split())
    finished.add(name)


@pytest.mark.parametrize("name", [name for name in NAMES if find(name).error_inputs_func])
def test_errors(name):
    """What eager mode refuses gives no result here either."""
    info, unnoticed = find(name), []
    for case in info.error_inputs("cpu"):
        sample = case.sample_input
        leaves, nesting = pytree.tree_flatten(((sample.input, *sample.args), sample.kwargs))

        def fn(*inputs, leaves=leaves, nesting=nesting):
            fresh = iter(inputs)
            filled = [next(fresh) if isinstance(x, torch.Tensor) else x for x in leaves]
            args, kwargs = pytree.tree_unflatten(filled, nesting)
            return [y.clone().clone() for y in tensors_of(info.op(*args, **kwargs))]

        # AOTAutograd itself makes a write to `out` a copy, whatever the back end.
        if "out" in sample.kwargs:
            continue
        with contextlib.suppress(Exception):
            fn(*tensors_of(leaves))
            # Some samples are errors no longer.
            continue
        counts["samples of errors"] += 1
        with contextlib.suppress(Exception):
            # Dynamo does this first.
            with FakeTensorMode() as mode:
                fn(*map(mode.from_tensor, tensors_of(leaves)))
            with own_formulas():
                aot_function(fn, **get_aot_settings())(*tensors_of(leaves))
            unnoticed.append((case.error_regex, sample.summary()))
    assert not unnoticed


@pytest.mark.parametrize("name", BORROWED)
def test_overload(name):
    lender, op = BORROWED[name]
    check_samples(find(lender), op, [torch.float32])
    finished.add(f"overload {name}")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
@pytest.mark.parametrize("form", ["plain", "causal", "masked", "grouped"])
def test_attention(form, dtype):
    torch.manual_seed(0)
    q, k, v = (
        torch.randn(2, heads, length, 8, dtype=dtype, requires_grad=True)
        for heads, length in [(4, 9), *[(2 if form == "grouped" else 4, 13)] * 2]
    )
    mask = torch.rand(2, 1, 9, 13) < 0.7
    mask[0, 0, 3] = False
    settings = {
        "plain": {"scale": 0.3},
        "causal": {"is_causal": True},
        "masked": {"attn_mask": mask},
        "grouped": {"enable_gqa": True},
    }
    check(F.scaled_dot_product_attention, SampleInput(q, args=(k, v), kwargs=settings[form]), False)
    assert taken["aten._scaled_dot_product_flash_attention_for_cpu_backward.default"]


FOREACH = {
    info.name: info
    for kind in ["unary", "binary", "pointwise", "reduce", "other"]
    for info in getattr(invocations, f"foreach_{kind}_op_db")
    if any(op.overloadpacket.__name__ == info.name for op in DECOMPOSITIONS)
}


@pytest.mark.parametrize("name", FOREACH)
def test_foreach_op(name):
    info = FOREACH[name]
    torch.manual_seed(0)
    op = aten._foreach_copy if name == "_foreach_copy" else getattr(torch, name)
    samples = []
    for sample in info.sample_inputs("cpu", torch.float32, num_input_tensors=[2]):
        sample.kwargs.pop("disable_fastpath", None)
        if isinstance(sample.kwargs.get("value"), list):
            sample.args += (sample.kwargs.pop("value"),)
        numbers = pytree.tree_leaves((sample.args, sample.kwargs))
        if not any(isinstance(x, complex | bool) for x in numbers):
            samples.append(sample)
    assert samples
    for sample in spread(samples, SAMPLES):
        check(op, sample, between_copies=name == "_foreach_copy")


def test_every_lowering_was_reached():
    if len(finished) < len(NAMES) + len(BORROWED):
        pytest.skip("needs all the other tests of this file to have passed")
    print(f"\n{len(NAMES) + len(FOREACH)} OpInfos, {len(taken)} ATen overloads taken")
    print(*(f"{count} {what}" for what, count in counts.items()), sep="\n")
    assert set(RULES) == set(taken)
