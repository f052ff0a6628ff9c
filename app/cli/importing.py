"""Bringing in answers and models: import."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from howfar.analysis.io.messages import command_line, count
from howfar.app.cli.common import (
    EXISTING,
    EXISTING_FILE,
    KIND,
    column_option,
    conclude,
    depth_scale_option,
    locked_study_argument,
)

if TYPE_CHECKING:
    from howfar.analysis.models.predictions import Kind, Prediction
    from howfar.analysis.study import Study

family_option = click.option("--family", help="Models of one family are not counted as independent evidence.")
covers_option = click.option(
    "--covers", metavar="frame|T:B,L:R", help="What a map of another size shows: all, or these rows and columns."
)
simulated_option = click.option("--simulated", is_flag=True, help="Mark them as simulated wherever they appear.")


@click.group("import")
def import_() -> None:
    """Bring in answers or predictions that were made elsewhere."""


@import_.command()
@locked_study_argument
@click.argument("file", type=EXISTING_FILE)
@column_option
@simulated_option
def responses(study: "Study", file: Path, renamed: dict[str, str], simulated: bool) -> None:
    """Import a table with participant, image, point and distance_m.

    With truth_m (and x, y, width, height, if known), the study needs no `prepare`.
    A column named unit converts each row to metres.
    """
    from howfar.analysis.humans.importing import import_responses
    from howfar.app.collection.answers import has_real_visits

    imported = import_responses(study, file, renamed, simulated=simulated, collected=has_real_visits(study))
    people = count(imported.answers["participant"].nunique(), "simulated participant" if simulated else "participant")
    click.echo(f"Imported {count(len(imported.answers), 'answer')} from {people}.")
    if imported.new_treatments:
        control = (study.settings.treatment_names if study.settings.treatments else imported.new_treatments)[0]
        click.echo(f"Added the treatments {', '.join(imported.new_treatments)} to study.toml.")
        click.echo(f"The control is {control}, as the first there.")
    if imported.ratio > 0:
        click.echo(f"In metres, the typical answer is {imported.ratio:.2f} times the true distance.")
    if imported.already_there:
        click.echo(f"Left out {count(imported.already_there, 'participant')} whose answers were already in the study.")
    if imported.forgotten:
        click.echo(
            f"Left out {count(imported.forgotten, 'participant')} whom `howfar forget` removed. "
            "If someone else has such an id, give them another."
        )
    if imported.without_truth:
        click.echo(f"Left out {count(imported.without_truth, 'row')} with no true distance above 0.")
    if blank := int(imported.answers["distance_m"].isna().sum()):
        click.echo(f"{count(blank, 'row')} had no distance, and will be counted as unusable.")
    conclude(
        imported.written,
        command_line("import", "predictions", study.folder, "PATH"),
        command_line("score", study.folder),
    )


@import_.command()
@locked_study_argument
@click.argument("path", type=EXISTING)
@click.option("--model", metavar="NAME", help="Names it, or picks it from a table. [default: the folder's name]")
@click.option(
    "--kind", type=KIND, help="metric: real distances. depth: larger is farther. disparity: larger is nearer."
)
@depth_scale_option
@covers_option
@family_option
@click.option("--treatment", metavar="NAME", help="The treatment whose pictures the model saw. [default: the control]")
@column_option
@simulated_option
def predictions(
    study: "Study",
    path: Path,
    model: str | None,
    kind: "Kind | None",
    depth_scale: float | None,
    covers: str | None,
    family: str | None,
    treatment: str | None,
    renamed: dict[str, str],
    simulated: bool,
) -> None:
    """Import a table with model, kind, image, point and value, or a folder of maps."""
    from howfar.analysis.models.checks import Options
    from howfar.analysis.models.importing import read_predictions, with_own_pictures
    from howfar.analysis.models.predictions import is_published

    study = with_own_pictures(study, treatment) if treatment else study
    options = Options(model, kind, depth_scale, covers, simulated, family, treatment_chosen=bool(treatment))
    found = read_predictions(study, path, options, renamed)
    for prediction in found:
        is_published(study, prediction)  # refuses before any is kept
    conclude([keep(study, prediction) for prediction in found], command_line("score", study.folder))


def keep(study: "Study", prediction: "Prediction") -> Path:
    """Announce a model's prediction, save it in the study, and return its folder."""
    from howfar.analysis.models.predictions import folder_of, save

    replacing = ", in place of its earlier values" if folder_of(study, prediction.model).exists() else ""
    click.echo(f"{prediction.model} ({prediction.kind}): {count(len(prediction.values), 'point')}{replacing}.")
    return save(study, prediction)
