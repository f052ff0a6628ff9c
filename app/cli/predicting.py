"""Running models: models and predict."""

from collections import Counter
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from howfar.analysis.io.messages import command_line, count
from howfar.app.cli.common import (
    KIND,
    STUDY,
    Number,
    conclude,
    depth_scale_option,
    echo_table,
    open_study,
    study_argument,
)
from howfar.app.cli.importing import covers_option, echo_saved, family_option, one_scale_option

if TYPE_CHECKING:
    from howfar.analysis.models.events import Event
    from howfar.analysis.study import Study


class TakingManyWeights(click.Command):
    """A command whose --weights takes every word up to the next option, so that `--weights run/*.pt` works."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Rewrite `--weights a b` as `--weights a --weights b`, since a click option takes a fixed number of values."""
        words, option = list[str](), ""
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option == "--weights" and words[-1] != option:
                words.append(option)
            words.append(word)
        return super().parse_args(ctx, words)


@click.command()
@click.argument("study", type=STUDY, callback=open_study, required=False)
def models(study: "Study | None") -> None:
    """List the depth models that howfar can run by name.

    Give a STUDY to include the models that you described in its file models.toml.
    """
    from howfar.analysis.models.catalogue import catalogue

    known = catalogue(study).values()
    echo_table(
        ["model", "kind", "family", "trained on", "licence", "groups", "tried"],
        (
            [
                *(each.name, each.kind or "?", each.family, ", ".join(each.training_data)),
                *(each.licence + ("*" if each.forbids_commercial_use else ""), ", ".join(each.groups), each.tried),
            ]
            for each in known
        ),
    )
    tried = Counter(each.tried for each in known)
    click.echo("\n* forbids commercial use.")
    click.echo(
        f"howfar has run {tried['real']} of these {len(known)} with their real weights, and {tried['random']} only "
        "with random ones, perhaps at a smaller size."
    )
    conclude([], command_line("predict", study.folder if study else "STUDY", "small"))


@click.command(cls=TakingManyWeights)
@study_argument
@click.argument("wanted", metavar="MODEL...", nargs=-1, required=True)
@click.option(
    "--kind",
    type=KIND,
    help="Say what the model's values mean, if howfar does not know already. They are metric if they are real "
    "distances, depth if larger values are farther in some unknown unit, and disparity if larger values are "
    "nearer.",
)
@click.option(
    "--weights",
    multiple=True,
    metavar="PATH...",
    help="Load the model's weights from this checkpoint file. If you give several files, or a folder of them, each is "
    "scored as a model of its own.",
)
@click.option(
    "--output",
    metavar="KEY",
    help="Say which output is the depth map, if the model returns several. For example, depth means "
    '`output["depth"]`, 0 means `output[0]`, and disp,0 means `output["disp", 0]`.',
)
@depth_scale_option
@covers_option
@one_scale_option
@click.option("--name", metavar="NAME", help="Give the model this name in the results.")
@family_option
@click.option(
    "--trained-on-people",
    is_flag=True,
    help="State that the model was trained on people's answers in the training half of the images. It is then ranked "
    "on the test half only.",
)
@click.option(
    "--input-size",
    type=(click.IntRange(1, 8192),) * 2,
    metavar="H W",
    help="Resize each picture to this height and width, in pixels, before the model sees it. This is for your own "
    "torch module, a torch.hub model or an ONNX file.",
)
@click.option(
    "--normalise",
    type=click.Choice(["imagenet", "none"]),
    help="Say what input your own torch module, torch.hub model or ONNX file expects. Give imagenet for pixels "
    "standardised with ImageNet's mean and SD, or none for pixels from 0 to 1.",
)
@click.option(
    "--trust-code",
    is_flag=True,
    help="Allow howfar to download the code in the model's repository, and run it on your computer.",
)
@click.option("--clone", metavar="PATH", help="Use this local copy of the model's repository, and do not download it.")
@click.option(
    "--environment",
    metavar="PATH",
    help="Run the model in the virtual or conda environment in this folder. This is for a model whose packages cannot "
    "be installed alongside howfar.",
)
@click.option(
    "--device",
    metavar="DEVICE",
    help="Run on this device, such as cpu, mps (an Apple GPU) or cuda:1. Separate several with commas. The default is "
    "every GPU, or the CPU if there is none.",
)
@click.option(
    "--precision",
    type=click.Choice(["float32", "float16", "bfloat16"]),
    default="float32",
    show_default=True,
    help="Compute with this type of number. The 16-bit types can be faster on a GPU, but their rounding can change a "
    "score.",
)
@click.option(
    "--batch-size",
    type=click.IntRange(1, 4096),
    metavar="N",
    help="Give the model this many pictures at a time. The default is 16 on a GPU, and 1 on the CPU.",
)
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Send the work to the Dask cluster whose scheduler is at this address, such as tcp://HOST:8786.",
)
@click.option(
    "--endpoint",
    metavar="URL",
    help="Give the address of the server that runs a chat: model. If it needs a key, put that in the environment "
    "variable HOWFAR_CHAT_KEY.",
)
@click.option(
    "--prompt",
    help="Ask a vlm: or chat: model in these words, in place of the study's own question. For example, \"How many "
    'feet away is {marker}?", where howfar fills in {marker}.',
)
@click.option(
    "--marker",
    help='Mark the point for a vlm: or chat: model with a ring, a dot or an arrow. You may add a colour, as in "red '
    'arrow". The default is the ring that participants see.',
)
@click.option(
    "--samples",
    type=click.IntRange(1, 100),
    metavar="N",
    help="Ask a vlm: or chat: model this many times about each point, and take the median of its answers.",
)
@click.option(
    "--temperature",
    type=Number(0, 2),
    metavar="NUMBER",
    help="Set how much a vlm: or chat: model's replies vary by chance. At 0 it gives its likeliest reply. The default "
    "is 0, or 1 if you ask for several --samples.",
)
@click.option(
    "--max-tokens",
    type=click.IntRange(1),
    metavar="N",
    help="Cut each reply off after this many tokens. The default is 512 for a vlm: model, and the server's own limit "
    "for a chat: model.",
)
@click.option(
    "--expected-value",
    is_flag=True,
    help="Average all the numbers that a vlm: model might reply with, weighted by their probabilities, in place of "
    "reading one reply.",
)
@click.option(
    "--at-once",
    type=click.IntRange(1, 64),
    metavar="N",
    help="Send this many questions to the endpoint at a time. The default is 4.",
)
@click.option("--yes", is_flag=True, help="Send the pictures to the endpoint without asking first.")
def predict(study: "Study", wanted: tuple[str, ...], yes: bool, **options: Any) -> None:
    """Run depth models, and keep their values at the points.

    A MODEL can be a name that `howfar models` lists, a group of those (such as small or all), or a Hugging Face id or
    folder. Give your own model as FILE.py:NAME, MODULE:NAME or FILE.onnx. Give a Marigold model as marigold:ID, and a
    torch.hub model as hub:OWNER/REPOSITORY:ENTRY.

    A vision-language model is asked about each point in words, as people are. Give vlm:ID to run one on this computer,
    or chat:MODEL to ask one on the server that --endpoint names.
    """
    from howfar.app.workflows.predicting import predict

    predict(study, wanted, confirm=partial(_agrees, yes), tell=partial(_echo_event, study), **options)
    conclude([], command_line("score", study.folder))


def _agrees(yes: bool, question: str) -> bool:
    if yes:
        click.echo(f"{question} Yes.")
    with suppress(click.Abort):  # Ctrl+C, or nobody is there to answer
        return yes or click.confirm(question)
    return False


def _echo_event(study: "Study", event: "Event") -> None:
    from howfar.analysis.models.events import Failed, Finished, Noted, Skipped, Started
    from howfar.analysis.models.predictions import ASKED

    match event:
        case Started(model, number, total, where):
            click.echo(f"[{number}/{total}] {model.name}, on {where}")
            if model.forbids_commercial_use:
                click.echo(f"Its licence, {model.licence}, forbids commercial use.")
        case Skipped(model, reason):
            click.echo(f"Skipped {model.name}: {reason}")
        case Finished(saved, cached):
            echo_saved(study, saved)
            reused = "" if ASKED in saved.prediction.provenance else f" ({count(cached, 'image')} from the cache)"
            click.echo(f"Wrote {saved.folder}{reused}")
        case Noted(text):
            click.echo(text)
        case Failed():
            click.echo("It failed; the reason follows at the end.")
