"""The whole models that are raced, as PyTorch defines them. Every process builds equal ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

MINILM, GPT = "sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"


@dataclass
class Network:
    """`function` takes the inputs, and gives a tensor: in training, the loss."""

    module: Any
    function: Callable[..., Any]
    inputs: tuple[Any, ...]


def embed_sentences(torch: Any, sentences: int, length: int) -> Network:
    import transformers

    model = transformers.AutoModel.from_pretrained(MINILM)
    tokens = torch.randint(1000, 20000, (sentences, length))
    mask = torch.ones_like(tokens)
    mask[1::2, length * 3 // 4 :] = 0
    return Network(
        model, lambda x, m: model(input_ids=x, attention_mask=m).last_hidden_state, (tokens, mask)
    )


def predict_tokens(torch: Any, length: int, dtype: str = "float32") -> Network:
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(GPT, dtype=dtype)
    tokens = torch.randint(50000, (1, length))
    return Network(model, lambda x: model(input_ids=x, use_cache=False).logits, (tokens,))


def classify_image(torch: Any, name: str) -> Network:
    """The weights are random, and the batch norms have the statistics of some images."""
    import timm

    model = timm.create_model(name)
    with torch.no_grad():
        for _ in range(30):
            model(torch.randn(2, 3, 64, 64))
    return Network(model.eval(), model, (torch.randn(1, 3, 224, 224),))


def train_mlp(torch: Any) -> Network:
    nn = torch.nn
    hidden = [(nn.Linear(width, 128), nn.LayerNorm(128), nn.GELU()) for width in (64, 128)]
    model = nn.Sequential(*hidden[0], *hidden[1], nn.Linear(128, 8))
    inputs = torch.randn(256, 64), torch.randn(256, 8)
    return Network(model, lambda x, y: nn.functional.huber_loss(model(x), y), inputs)


def train_minilm(torch: Any) -> Network:
    """Each sentence of the first half is pulled towards its partner and away from the others."""
    encoder, functional = embed_sentences(torch, 16, 64), torch.nn.functional

    def loss(tokens: Any, mask: Any) -> Any:
        pooled = (encoder.function(tokens, mask) * mask[..., None]).sum(1) / mask.sum(1, True)
        first, second = functional.normalize(pooled).chunk(2)
        return functional.cross_entropy(20 * first @ second.T, torch.arange(8))

    return Network(encoder.module, loss, encoder.inputs)


def train_gpt(torch: Any) -> Network:
    model = predict_tokens(torch, 1).module
    tokens = torch.randint(50000, (2, 128))
    return Network(model, lambda x: model(input_ids=x, labels=x, use_cache=False).loss, (tokens,))


def train_resnet(torch: Any) -> Network:
    import timm

    model = timm.create_model("resnet18", zero_init_last=False)
    inputs = torch.randn(8, 3, 224, 224), torch.randint(1000, (8,))
    return Network(model, lambda x, y: torch.nn.functional.cross_entropy(model(x), y), inputs)


def train_norms(torch: Any) -> Network:
    """Four gated blocks of low rank between norms, under a sum of three losses."""
    nn, functional = torch.nn, torch.nn.functional
    rows, width, rank = 2048, 1024, 8
    blocks = nn.ModuleList(
        nn.ModuleList(
            [nn.LayerNorm(width), nn.Linear(width, rank), nn.Linear(rank, width), nn.RMSNorm(width)]
        )
        for _ in range(4)
    )

    def loss(x: Any, targets: Any, labels: Any) -> Any:
        for first_norm, down, up, second_norm in blocks:
            normal = first_norm(x)
            x = second_norm(x + functional.gelu(normal) * up(down(normal)).sigmoid())
        fit = functional.cross_entropy(x, labels, label_smoothing=0.1)
        return fit + functional.huber_loss(x, targets) + 1e-2 * x.abs().mean()

    inputs = torch.randn(rows, width), torch.randn(rows, width), torch.randint(width, (rows,))
    return Network(blocks, loss, inputs)


INFERENCE, TRAINING, OTHERS = "inference", "training", "other training"
HALVES = "f16 inference"
ONE_SENTENCE, ONE_TOKEN = "MiniLM 1x16", "distilgpt2 1x1"

# By group and name.
NETWORKS: dict[tuple[str, str], Callable[[Any], Network]] = {
    (INFERENCE, ONE_SENTENCE): partial(embed_sentences, sentences=1, length=16),
    (INFERENCE, "MiniLM 8x128"): partial(embed_sentences, sentences=8, length=128),
    (INFERENCE, ONE_TOKEN): partial(predict_tokens, length=1),
    (INFERENCE, "distilgpt2 1x128"): partial(predict_tokens, length=128),
    (INFERENCE, "resnet18"): partial(classify_image, name="resnet18"),
    (INFERENCE, "mobilenetv3"): partial(classify_image, name="mobilenetv3_large_100"),
    (HALVES, ONE_TOKEN): partial(predict_tokens, length=1, dtype="float16"),
    (TRAINING, "MLP 256"): train_mlp,
    (TRAINING, "MiniLM 16x64"): train_minilm,
    (TRAINING, "distilgpt2 2x128"): train_gpt,
    (TRAINING, "resnet18 8"): train_resnet,
    (OTHERS, "norms and losses"): train_norms,
}


def build(group: str, name: str) -> Network:
    import torch

    torch.manual_seed(0)
    return NETWORKS[group, name](torch)
