"""Training steps of whole models. The pretrained ones are downloaded from Hugging Face."""

import copy
from collections import Counter

import pytest
import torch
import transformers
from torch.testing import assert_close

import scull.torch

TEXT = "A compiler that fuses ops reads each tensor once, and so it waits less for memory. " * 6


def encoder_loss(model, tokens):
    mask = torch.ones_like(tokens)
    mask[1, -3:] = 0
    states = model(input_ids=tokens, attention_mask=mask).last_hidden_state
    sentences = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
    return (sentences[0] - sentences[1]).square().sum()


def decoder_loss(model, tokens):
    if model.dtype != torch.float64:
        return model(input_ids=tokens, labels=tokens, use_cache=False).loss
    # The model's own loss is computed in f32, which would give the reference eager's errors.
    logits = model(input_ids=tokens, use_cache=False).logits
    return torch.nn.functional.cross_entropy(logits[:, :-1].flatten(0, 1), tokens[:, 1:].flatten())


# The class, the loss, and the ops that make up the activation, forward and backward.
MODELS = {
    "sentence-transformers/all-MiniLM-L6-v2": ("AutoModel", encoder_loss, "gelu", "gelu_backward"),
    "distilbert/distilgpt2": ("AutoModelForCausalLM", decoder_loss, "tanh", "tanh_backward"),
}
LAYERS = 6


@pytest.mark.slow
@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("name", MODELS)
def test_training_step(name, attention):
    kind, loss_of, activation, activation_backward = MODELS[name]
    model = getattr(transformers, kind).from_pretrained(name, attn_implementation=attention)
    exact = copy.deepcopy(model).double()
    text = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids[0]
    torch.compiler.reset()
    scull.torch.report(clear=True)
    fast = torch.compile(model, backend=scull.torch.backend)

    def step(net, tokens):
        net.zero_grad()
        loss = loss_of(net, tokens)
        loss.backward()
        # Under torch.compile an output that the loss ignores gives zeros, and not None.
        return loss.detach(), [
            torch.zeros_like(p) if p.grad is None else p.grad for p in net.parameters()
        ]

    def distance(gradients, others):
        return sum((a - b).square().sum() for a, b in zip(gradients, others, strict=True)).sqrt()

    for length in (16, 37):
        tokens = text[: 2 * length].view(2, length)
        loss, gradients = step(fast, tokens)
        eager_loss, eager_gradients = step(model, tokens)
        _, truth = step(exact, tokens)
        assert_close(loss, eager_loss, rtol=1e-5, atol=0)
        # Both are judged against f64, since eager's own error is most of the gap between them.
        assert distance(gradients, truth) <= 2 * distance(eager_gradients, truth)
        # Each length compiles anew: the first with fixed sizes, the second with symbolic ones.
        check_report(scull.torch.report(clear=True), attention, activation, activation_backward)


def check_report(report, attention, activation, activation_backward):
    softmaxes = LAYERS if attention == "eager" else 0
    forward = {"native_layer_norm": 2 * LAYERS + 1, "_softmax": softmaxes, activation: LAYERS}
    backward = {
        "native_layer_norm_backward": 2 * LAYERS + 1,
        "_softmax_backward_data": softmaxes,
        activation_backward: LAYERS,
    }
    for phase, expected in [("forward", forward), ("backward", backward)]:
        graphs = [graph for graph in report.graphs if graph.phase == phase]
        taken = Counter(op.split(".")[1] for graph in graphs for op in graph.taken.elements())
        assert all(taken[op] >= count for op, count in expected.items()), str(report)
        assert taken["add"] >= 2 * LAYERS
        left = {op.split(".")[1] for graph in graphs for op, _ in graph.left}
        assert not left & {*expected, "add", "mul", "pow", "tanh", "gelu", "sum"}, str(report)
