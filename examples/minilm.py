"""Embeds sentences with all-MiniLM-L6-v2, written in `scull.*`, on the model's real weights.

It prints how similar the sentences are, and with --compare how far the result is from that of
`transformers`. This needs safetensors, tokenizers and huggingface_hub.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

import scull

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "The cat sat on the mat.",
    "A kitten is resting on a rug.",
    "Interest rates rose again in the third quarter of the year.",
]
# For elements of a vector of length 1, after six layers in f32.
TOLERANCE = 2e-6


def make_encoder(weights: dict[str, Any], config: dict[str, Any]) -> Callable[..., Any]:
    """A function from tokens and their mask to one vector of length 1 for each sentence."""
    heads = config["num_attention_heads"]

    def linear(name: str, x: Any) -> Any:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name: str, x: Any) -> Any:
        gain, bias = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return scull.layer_norm(x, gain, bias, eps=config["layer_norm_eps"])

    def attend(name: str, x: Any, mask: Any) -> Any:
        q, k, v = (
            linear(f"{name}.{part}", x).reshape(*x.shape[:2], heads, -1)
            for part in ("query", "key", "value")
        )
        scores = scull.einsum("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5
        shares = scull.softmax(scull.where(mask[:, None, None], scores, -np.inf))
        return scull.einsum("bhqk,bkhd->bqhd", shares, v).reshape(x.shape)

    def encode(tokens: Any, mask: Any) -> Any:
        words, positions, segments = (
            weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        x = scull.embedding(tokens, words) + segments[0] + positions[: tokens.shape[1]]
        x = norm("embeddings", x)
        for number in range(config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = attend(f"{layer}.attention.self", x, mask)
            x += linear(f"{layer}.attention.output.dense", attended)
            x = norm(f"{layer}.attention.output", x)
            hidden = scull.gelu(linear(f"{layer}.intermediate.dense", x))
            x = norm(f"{layer}.output", x + linear(f"{layer}.output.dense", hidden))
        total = scull.sum(scull.where(mask[..., None], x, 0), axis=1)
        return total / scull.vector_norm(total, axis=-1, keepdims=True)

    return scull.jit(encode, freeze=True)


def run_transformers(model: str, tokens: Any, mask: Any) -> Any:
    import torch
    import transformers

    counted = torch.from_numpy(mask)
    with torch.no_grad():
        network = transformers.AutoModel.from_pretrained(model)
        states = network(torch.from_numpy(tokens), counted.long()).last_hidden_state
    return torch.nn.functional.normalize((states * counted[..., None]).sum(1)).numpy()


def main() -> None:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--model", default=MODEL, help="a folder, or a name on Hugging Face")
    parser.add_argument("--compare", action="store_true", help="needs torch and transformers")
    options = parser.parse_args()

    def find(name: str) -> Path:
        folder = Path(options.model)
        return folder / name if folder.is_dir() else Path(hf_hub_download(options.model, name))

    tokenizer = Tokenizer.from_file(str(find("tokenizer.json")))
    tokenizer.enable_padding()
    encoded = tokenizer.encode_batch(options.sentences)
    tokens = np.array([each.ids for each in encoded])
    mask = np.array([each.attention_mask for each in encoded], bool)

    config = json.loads(find("config.json").read_text())
    encode = make_encoder(load_file(find("model.safetensors")), config)
    for call in "first", "second":
        start = time.perf_counter()
        vectors = encode(tokens, mask)
        print(f"{call} call: {(time.perf_counter() - start) * 1e3:.1f} ms")
    for sentence, row in zip(options.sentences, scull.matmul(vectors, vectors.T), strict=True):
        print(*(f"{similarity:5.2f}" for similarity in row), sentence)
    if options.compare:
        error = np.abs(vectors - run_transformers(options.model, tokens, mask)).max()
        print(f"largest difference from transformers: {error:.1e}")
        if not error <= TOLERANCE:
            sys.exit(f"that is above the tolerance of {TOLERANCE:.1e}")


if __name__ == "__main__":
    main()
