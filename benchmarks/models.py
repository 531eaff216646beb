"""Training steps of whole models, through torch.compile."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from report import Verdict
from worker import Failure, Worker

BACKENDS = "Scull", "eager", "Inductor"
STEPS_PER_ROUND = 3


def build_minilm(torch: Any) -> tuple[Any, Callable[[], Any]]:
    """16 sentences of 64 tokens, each pulled towards its neighbour and away from the others."""
    import transformers

    model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    tokens, mask = torch.randint(1000, 20000, (16, 64)), torch.ones(16, 64, dtype=torch.int64)
    mask[::2, 50:] = 0

    def loss() -> Any:
        states = model(input_ids=tokens, attention_mask=mask).last_hidden_state
        pooled = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        first, second = torch.nn.functional.normalize(pooled).chunk(2)
        return torch.nn.functional.cross_entropy(20 * first @ second.T, torch.arange(8))

    return model, loss


def build_norms(torch: Any) -> tuple[Any, Callable[[], Any]]:
    """Four gated blocks of low rank between norms, under a sum of three losses."""
    nn, functional = torch.nn, torch.nn.functional
    rows, width, rank = 2048, 1024, 8
    blocks = nn.ModuleList(
        nn.ModuleList(
            [nn.LayerNorm(width), nn.Linear(width, rank), nn.Linear(rank, width), nn.RMSNorm(width)]
        )
        for _ in range(4)
    )
    inputs, targets = torch.randn(rows, width), torch.randn(rows, width)
    labels = torch.randint(width, (rows,))

    def loss() -> Any:
        x = inputs
        for first_norm, down, up, second_norm in blocks:
            normal = first_norm(x)
            x = second_norm(x + functional.gelu(normal) * up(down(normal)).sigmoid())
        fit = functional.cross_entropy(x, labels, label_smoothing=0.1)
        return fit + functional.huber_loss(x, targets) + 1e-2 * x.abs().mean()

    return blocks, loss


MODELS = {"all-MiniLM-L6-v2": build_minilm, "norms and losses": build_norms}


class Trainer:
    def __init__(self, model: str, backend: str) -> None:
        import torch

        torch.manual_seed(0)
        self.model, self.loss = MODELS[model](torch)
        self.optimiser = torch.optim.SGD(self.model.parameters(), 1e-4)
        if backend == "Scull":
            import scull.torch

            self.loss = torch.compile(self.loss, backend=scull.torch.backend)
        elif backend == "Inductor":
            self.loss = torch.compile(self.loss)

    def step(self) -> tuple[float, float, float]:
        """Gives the time, the loss and the length of the gradient."""
        start = time.perf_counter()
        self.optimiser.zero_grad()
        loss = self.loss()
        loss.backward()
        self.optimiser.step()
        elapsed = time.perf_counter() - start
        squares = sum(p.grad.square().sum() for p in self.model.parameters() if p.grad is not None)
        return elapsed, loss.item(), float(squares) ** 0.5

    def time(self) -> float:
        return statistics.median(self.step()[0] for _ in range(STEPS_PER_ROUND))


@dataclass
class Training:
    """The dicts are by back end."""

    model: str
    first_step: dict[str, float] = field(default_factory=dict)
    rounds: dict[str, list[float]] = field(default_factory=dict)

    def get_seconds(self, backend: str) -> float:
        return statistics.median(self.rounds[backend])


def measure(model: str, workers: dict[str, Worker], rounds: int) -> Training:
    training, outcomes = Training(model), {}
    for backend, worker in workers.items():
        training.first_step[backend], *outcomes[backend] = worker.ask("step", timeout=1200)
    for backend, outcome in outcomes.items():
        if not all(abs(x / y - 1) < 1e-3 for x, y in zip(outcome, outcomes["eager"], strict=True)):
            raise Failure(f"{backend}'s first step of {model} differs from eager's: {outcomes}")
    for _ in range(rounds):
        for backend, worker in workers.items():
            training.rounds.setdefault(backend, []).append(worker.ask("time"))
    return training


def judge(training: Training) -> Iterator[Verdict]:
    lead = min(map(training.get_seconds, BACKENDS[1:])) / training.get_seconds("Scull")
    yield f"a step of {training.model} is no slower than a peer's", f"{lead:.2f}x", lead >= 1
    lead = training.first_step["Inductor"] / training.first_step["Scull"]
    yield "its first step comes 5x sooner than Inductor's", f"{lead:.1f}x", lead >= 5
