"""Fine-tunes all-MiniLM-L6-v2, from its ONNX file, to tell praise from complaints.

The sentences are model-written and model-labelled. This needs huggingface_hub and tokenizers.
"""

import argparse
import time
from typing import Any

import numpy as np

import scull

MODEL = "Xenova/all-MiniLM-L6-v2"
PRAISE = ["The soup was wonderful.", "A quiet, spotless room.", "It works better than I hoped."]
COMPLAINTS = ["The soup was cold.", "A noisy, dirty room.", "It broke on the second day."]
HEAD = "classifier"
RATE = 0.01


def get_loss(
    model: scull.Model, weights: dict[str, Any], batch: dict[str, Any], labels: Any
) -> Any:
    hidden = model.apply({name: w for name, w in weights.items() if name != HEAD}, **batch)
    mask = scull.expand_dims(batch["attention_mask"], -1).astype(scull.float32)
    sentences = scull.sum(hidden * mask, axis=1) / scull.sum(mask, axis=1)
    return scull.cross_entropy(sentences @ weights[HEAD], labels)


def prepare(name: str) -> tuple[scull.Model, dict[str, Any], dict[str, Any], Any]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    model = scull.load(hf_hub_download(name, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.enable_padding()
    encoded = tokenizer.encode_batch(PRAISE + COMPLAINTS)
    batch = {
        "input_ids": np.array([each.ids for each in encoded]),
        "attention_mask": np.array([each.attention_mask for each in encoded]),
        "token_type_ids": np.array([each.type_ids for each in encoded]),
    }
    head = np.random.default_rng(0).standard_normal((384, 2), np.float32) / 20
    labels = np.repeat([1, 0], [len(PRAISE), len(COMPLAINTS)])
    return model, model.parameters | {HEAD: head}, batch, labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10)
    options = parser.parse_args()
    model, weights, batch, labels = prepare(MODEL)

    @scull.jit(donate_argnums=0)
    def step(weights: dict[str, Any], batch: dict[str, Any], labels: Any) -> Any:
        loss, gradients = scull.value_and_grad(get_loss, 1)(model, weights, batch, labels)
        return {name: w - RATE * gradients[name] for name, w in weights.items()}, loss

    for number in range(options.steps):
        start = time.perf_counter()
        weights, loss = step(weights, batch, labels)
        print(f"step {number}: loss {loss:.4f}, {(time.perf_counter() - start) * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
