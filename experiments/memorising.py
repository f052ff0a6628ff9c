"""A model that can only memorise: it reaches the ceiling on the training part, and earns nothing on the test part.

Run: python -m howfar.experiments.memorising. The points and people are simulated.
"""

import tempfile
from pathlib import Path

import click
import torch

from howfar.analysis import Benchmark, Score
from howfar.analysis.analyses.experiment import score_experiment
from howfar.analysis.benchmark.export import export
from howfar.analysis.people.sources import gather
from howfar.experiments.simulated import simulated_study

STEPS, LEARNING_RATE = 200, 0.01


def memorise(benchmark: Benchmark) -> tuple[Score, Score]:
    """Train a network on the similarity loss alone, and return its scores on the training part and the test part.

    Its estimate is the true distance plus the network's output. The network sees each point only as a random code, so
    it can tell points apart but learn no rule about them.
    """
    torch.manual_seed(0)
    parts = benchmark.split("train"), benchmark.split("test")
    network = torch.nn.Sequential(torch.nn.Linear(64, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
    codes = {part: torch.randn(len(part.points), 64) for part in parts}
    truth = {part: torch.tensor(part.points["truth_m"].to_numpy()) for part in parts}

    def distances(part: Benchmark) -> torch.Tensor:
        errors: torch.Tensor = network(codes[part])[:, 0]
        return truth[part] + 0.1 * errors

    loss, optimiser = parts[0].loss(), torch.optim.Adam(network.parameters(), LEARNING_RATE)
    for _ in range(STEPS):
        optimiser.zero_grad()
        loss(distances(parts[0])).backward()
        optimiser.step()
    train, test = (part.score(distances(part), "depth", name="memoriser", trained_on_people=True) for part in parts)
    return train, test


def main() -> None:
    """Print both scores, in a simulated study of the paper's size."""
    with tempfile.TemporaryDirectory() as folder:
        study = simulated_study(Path(folder, "study"), models=0)
        export(score_experiment(study, gather(study)), Path(folder, "benchmark"))
        click.echo("\n".join(map(repr, memorise(Benchmark.load(Path(folder, "benchmark"))))))


if __name__ == "__main__":
    main()
