"""Training steps of whole models. The pretrained ones are downloaded from Hugging Face."""

import copy
from unittest.mock import Mock

import pytest
import torch
import transformers
from torch.testing import assert_close

import scull.torch
from scull.torch import _program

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


MODELS = {
    "sentence-transformers/all-MiniLM-L6-v2": ("AutoModel", encoder_loss),
    "distilbert/distilgpt2": ("AutoModelForCausalLM", decoder_loss),
}


@pytest.mark.slow
@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("name", MODELS)
def test_training_step(name, attention):
    kind, loss_of = MODELS[name]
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
        check_whole(scull.torch.report(clear=True))


def check_whole(report):
    """Only views, masks of dropout and fills are left."""
    assert {graph.phase for graph in report.graphs} == {"forward", "backward"}
    for graph in report.graphs:
        assert len(graph.regions) <= 1, str(report)
        lacked = {op.split(".")[1] for op, why in graph.left if "no lowering" in why}
        assert lacked <= {"bernoulli", "empty", "empty_permuted"}, str(report)


def make_vit():
    sizes = {"hidden_size": 48, "num_attention_heads": 3, "intermediate_size": 96, "image_size": 64}
    rates = {"hidden_dropout_prob": 0.1, "attention_probs_dropout_prob": 0.1}
    config = transformers.ViTConfig(num_hidden_layers=1, **sizes, **rates)
    inputs = {"pixel_values": torch.randn(4, 3, 64, 64), "labels": torch.randint(2, (4,))}
    return transformers.ViTForImageClassification(config), inputs


def make_t5():
    sizes = {"vocab_size": 99, "d_model": 32, "d_kv": 8, "d_ff": 64, "num_heads": 4}
    config = transformers.T5Config(num_layers=1, decoder_start_token_id=0, use_cache=False, **sizes)
    inputs = {"input_ids": torch.randint(99, (2, 40)), "labels": torch.randint(99, (2, 33))}
    return transformers.T5ForConditionalGeneration(config), inputs


def make_whisper():
    layers = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
    sizes = {f"{part}_{name}": n for part in ("encoder", "decoder") for name, n in layers.items()}
    rates = {"dropout": 0.1, "attention_dropout": 0.1}
    config = transformers.WhisperConfig(
        d_model=32, max_source_positions=50, use_cache=False, **sizes, **rates
    )
    inputs = {"input_features": torch.randn(2, 80, 100), "labels": torch.randint(99, (2, 9))}
    return transformers.WhisperForConditionalGeneration(config), inputs


@pytest.mark.parametrize("make", [make_vit, make_t5, make_whisper])
def test_other_architectures_with_dropout(make):
    torch.manual_seed(0)
    model, inputs = make()
    torch.compiler.reset()
    scull.torch.report(clear=True)
    found = []
    for net in torch.compile(model.train(), backend=scull.torch.backend), model:
        torch.manual_seed(1)
        loss = net(**inputs).loss
        varied = [p for p in model.parameters() if p.requires_grad]
        found.append((loss, torch.autograd.grad(loss, varied)))
    assert_close(*found)
    check_whole(scull.torch.report())


@pytest.mark.slow
def test_fifty_steps_follow_eager():
    def train(wrap):
        torch.manual_seed(0)
        model = transformers.AutoModel.from_pretrained(next(iter(MODELS))).train()
        net, optimiser = wrap(model), torch.optim.AdamW(model.parameters(), 2e-5, fused=True)
        losses = []
        for step in range(50):
            optimiser.zero_grad()
            loss = encoder_loss(net, torch.randint(1000, 20000, (2, 8 + step * 7 % 41)))
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            losses.append(loss.item())
        return losses

    torch.compiler.reset()
    compiled = train(lambda model: torch.compile(model, backend=scull.torch.backend))
    assert compiled == pytest.approx(train(lambda model: model), rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_generation_gives_eagers_tokens(cache, monkeypatch):
    name = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    prompt = transformers.AutoTokenizer.from_pretrained(name)(TEXT[:40], return_tensors="pt")
    settings = {**prompt, "do_sample": False, "cache_implementation": cache, "max_new_tokens": 20}
    expected = model.generate(**settings)
    torch.compiler.reset()
    scull.torch.report(clear=True)
    model.forward = torch.compile(
        model.forward, backend=scull.torch.backend, options={"freeze": True}
    )
    monkeypatch.setattr(_program, "_trace", trace := Mock(wraps=_program._trace))
    assert torch.equal(model.generate(**settings), expected)
    graphs = scull.torch.report().graphs
    assert len(graphs) <= 3
    # No length of the cache is traced, and PyTorch copies nothing into it.
    assert trace.call_count <= sum(len(graph.regions) for graph in graphs)
    assert "copy_" not in str(scull.torch.report())


def test_a_cache_is_updated_in_place():
    def attend(cache, position, key):
        cache.index_copy_(0, position, key.tanh())
        return (cache @ key[0]).softmax(0)

    cache, key = torch.randn(4096, 64), torch.randn(1, 64)
    twin, fast = cache.clone(), torch.compile(attend, backend=scull.torch.backend)
    fast(cache, torch.tensor([7]), key)
    with torch.profiler.profile(record_shapes=True) as profile:
        scores = fast(cache, torch.tensor([9]), key)
    attend(twin, torch.tensor([7]), key)
    assert_close((scores, cache), (attend(twin, torch.tensor([9]), key), twin))
    takers = [event.name for event in profile.events() if [4096, 64] in event.input_shapes]
    assert not any(name.startswith("aten::") for name in takers)
    assert any(event.name.startswith("scull::fused_mv") for event in profile.events())
