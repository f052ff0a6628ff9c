"""Bringing in answers and models: import."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from howfar.analysis.io.messages import command_line, count, first_few
from howfar.app.cli.common import (
    EXISTING,
    EXISTING_FILE,
    KIND,
    UNIT,
    column_option,
    conclude,
    depth_scale_option,
    echo_columns_left_out,
    echo_table,
    keep_option,
    study_argument,
    truth_unit_option,
)

if TYPE_CHECKING:
    from howfar.analysis.models.saving import Saved
    from howfar.analysis.study import Study

family_option = click.option(
    "--family",
    metavar="NAME",
    help="Name the family that the model belongs to. A family is a set of related models, such as the sizes of one "
    "network, which are not counted as independent evidence.",
)
covers_option = click.option(
    "--covers",
    metavar="frame|kitti|centre|patches:N|T:B,L:R",
    help="Say which part of the picture a map shows, if the two differ in size. Give frame for the whole picture, "
    "kitti for KITTI's usual crop, centre for a central crop, or patches:14 for one value per patch of 14 by 14 "
    "pixels. For any other part, give its rows and columns as TOP:BOTTOM,LEFT:RIGHT, such as 45:471,41:601.",
)
one_scale_option = click.option(
    "--one-scale",
    is_flag=True,
    help="State that the model's values have the same scale and shift in every picture, although they are not in "
    "metres. This matters only in a pooled study, which has too few points in each picture to align the pictures "
    "one by one.",
)
simulated_option = click.option(
    "--simulated", is_flag=True, help="Mark the imported data as simulated, so that every result says so."
)


@click.group("import")
def import_() -> None:
    """Bring in answers or predictions that were made elsewhere."""


@import_.command()
@study_argument
@click.argument("paths", metavar="PATH...", type=EXISTING, nargs=-1, required=True)
@column_option
@click.option(
    "--where",
    multiple=True,
    metavar="COLUMN=VALUE",
    help="Read only the rows that have this value in this column, as in --where task=distance. To leave such rows out "
    'instead, write != as in --where "block!=practice". You may repeat this option.',
)
@click.option("--unit", type=UNIT, help="Give the unit of the answers. You can leave this out if the table states it.")
@truth_unit_option
@click.option(
    "--control",
    metavar="NAME",
    help="Name the control, which is the treatment (experimental condition) that the others are compared with.",
)
@click.option(
    "--same-people",
    is_flag=True,
    help="Treat an id that occurs in several files as one person, as when there is a file for each session.",
)
@click.option(
    "--key",
    metavar="KEY",
    help='Say which part of an answer is the distance. For example, --key Q0 reads the answer {"Q0": "1.6", "Q1": '
    '"7"} as 1.6.',
)
@keep_option
@click.option(
    "--person-per-file", is_flag=True, help="Treat each file as one participant, and use the file's name as their id."
)
@click.option(
    "--as-given",
    is_flag=True,
    help="Import the table even though its distances, response times, positions or points look mistaken. Use this "
    "only after you have checked that they are right.",
)
@click.option("--dry-run", is_flag=True, help="Show what would be read, and change nothing.")
@simulated_option
def responses(study: "Study", paths: tuple[Path, ...], simulated: bool, dry_run: bool, **how: Any) -> None:
    """Import people's answers from tables.

    Each PATH is a table, or a folder of tables. A table needs the columns participant, image, point and distance_m,
    which is the answer. If it also has the true distances in a column truth_m (and x, y, width and height, if you know
    them), you need not run `howfar prepare`.

    howfar never guesses a unit. The table can state it, in a heading such as "Estimate (ft)" or in a column named unit.
    Otherwise you must give --unit and --truth-unit.
    """
    from howfar.analysis.importing.answer_files import Reading
    from howfar.app.workflows.importing import import_responses

    imported = import_responses(study, paths, Reading(**how), simulated=simulated, dry_run=dry_run)
    answers, read = imported.answers, imported.read
    people = count(answers["participant"].nunique(), "simulated participant" if imported.simulated else "participant")
    files = f", in {count(len(read.files), 'file')}" if len(read.files) > 1 else ""
    click.echo(f"{'Would import' if dry_run else 'Imported'} {count(len(answers), 'answer')} from {people}{files}.")
    if dry_run and len(answers):
        echo_table(list(answers.columns), answers.head(10).round(3).map(str).to_numpy().tolist())
    if read.empty_files:
        click.echo(
            f"Passed over {count(len(read.empty_files), 'file')} with no answers: {first_few(read.empty_files)}."
        )
    if read.not_answers:
        click.echo(f"Passed over {count(read.not_answers, 'row')} of something other than answers.")
    if how["same_people"] and (repeats := imported.repeats_across_files):
        click.echo(
            f"In {count(repeats, 'case')}, a person answered one point in several files, and those answers will be "
            "averaged. If the files are conditions, give each a column named treatment."
        )
    elif imported.twice:
        click.echo(
            f"Unlike the rest, {first_few(imported.twice)} answered every point twice. Check that two people were not "
            "given the same id."
        )
    echo_columns_left_out(imported.columns_left_out)
    if imported.new_treatments:
        control = (study.settings.treatment_names if study.settings.treatments else imported.new_treatments)[0]
        click.echo(f"New treatments, for study.toml: {', '.join(imported.new_treatments)}.")
        click.echo(f"The control is {control}, which now comes first in study.toml.")
    if imported.ratio > 0:
        click.echo(f"In metres, the median answer is {imported.ratio:.2f} times the true distance.")
    if imported.already_there:
        click.echo(f"Left out {count(imported.already_there, 'participant')} whose answers were already in the study.")
    if imported.already_there and how["keep"]:
        click.echo(
            "--keep cannot add a column to answers that are already in the study. To add it, delete their file in "
            f"{study.responses_folder}, and import the table again."
        )
    if imported.forgotten:
        click.echo(f"Left out {count(imported.forgotten, 'participant')} whom `howfar forget` removed.")
    if read.without_truth:
        click.echo(f"Left out {count(read.without_truth, 'row')} with no true distance above 0.")
    if blank := int(imported.answers["distance_m"].isna().sum()):
        click.echo(f"{count(blank, 'row')} had no distance, and will be counted as unusable.")
    if dry_run:
        conclude([], "run it again without --dry-run")
        return
    conclude(
        imported.written,
        command_line("import", "predictions", study.folder, "PATH"),
        command_line("score", study.folder),
    )


@import_.command()
@study_argument
@click.argument("path", type=EXISTING)
@click.option(
    "--model",
    metavar="NAME",
    help="Give the model's name in the results. For a folder of maps, the default is the folder's name. If a table "
    "holds several models, only the one with this name is imported.",
)
@click.option(
    "--kind",
    type=KIND,
    help="Say what the model's values mean. They are metric if they are real distances, depth if larger values are "
    "farther in some unknown unit, and disparity if larger values are nearer.",
)
@depth_scale_option
@click.option(
    "--trust-scale",
    is_flag=True,
    help="Use your --depth-scale even though another common scale fits the true distances better.",
)
@covers_option
@one_scale_option
@click.option(
    "--pattern",
    metavar="PATTERN",
    help='Say how the maps in the folder are named, as in --pattern "{image}_disp.npy", where {image} stands for an '
    "image's name. You need this if the folder has several maps for each image.",
)
@click.option(
    "--split",
    type=EXISTING_FILE,
    help="If PATH is one .npy file of stacked maps, give a text file that lists their images in the same order.",
)
@family_option
@click.option(
    "--step",
    type=float,
    metavar="NUMBER",
    help="Give the training step or epoch at which this checkpoint was saved. Name its training run with --family.",
)
@click.option(
    "--trained-on-people",
    is_flag=True,
    help="State that the model was trained on people's answers in the training half of the images. It is then ranked "
    "on the test half only.",
)
@click.option(
    "--treatment",
    metavar="NAME",
    help="Name the treatment (experimental condition) whose pictures the model saw. The default is the control.",
)
@column_option
@simulated_option
def predictions(
    study: "Study",
    path: Path,
    treatment: str | None,
    renamed: dict[str, str],
    pattern: str | None,
    split: Path | None,
    **about: Any,
) -> None:
    """Import models' values from a table, or from their depth maps.

    PATH is one of three things. It can be a table with the columns model, kind, image, point and value. It can be a
    folder with a depth map for each image. Or it can be one .npy file that holds all the maps, whose images you list
    with --split.
    """
    from howfar.analysis.models.checks import Options
    from howfar.app.workflows.importing import import_predictions

    how: dict[str, Any] = {"treatment": treatment, "renamed": renamed, "pattern": pattern, "split": split}
    saved = import_predictions(study, path, Options(**about), **how)
    for each in saved:
        if path.is_dir():
            click.echo(f"Read files such as {each.prediction.provenance['first_file']}.")
        echo_saved(study, each)
    conclude([each.folder for each in saved], command_line("score", study.folder))


def echo_saved(study: "Study", saved: "Saved") -> None:
    """Print the name and kind of a model whose values were saved, and anything that bears on how it will be scored."""
    from howfar.analysis.models.dense import dense_means
    from howfar.analysis.models.one_scale import why_left_out
    from howfar.analysis.models.predictions import ALIGNED

    prediction, replacing = saved.prediction, ", in place of its earlier values" if saved.replaced else ""
    click.echo(f"{prediction.model} ({prediction.kind}): {count(len(prediction.values), 'point')}{replacing}.")
    if saved.removed:
        click.echo(f"It begins a new run, so the earlier run's checkpoints were removed: {first_few(saved.removed)}.")
    if fits := prediction.provenance.get(ALIGNED):
        click.echo(
            "The study has too few points in each image to align the model on, so it was aligned on each frame's own "
            f"depth, in {count(fits['frames'], 'frame')}."
        )
        if fits["reversed"]:
            click.echo(
                f"In {count(fits['reversed'], 'frame')} it had near and far the wrong way round, so it was aligned "
                "with a scale of 0."
            )
    for dense in dense_means(prediction, study.stimuli).head(1).to_dict("records"):
        scaled = "" if dense["scaling"] == "none" else f", after {dense['scaling'].replace(' ', '-')} scaling"
        share = "all" if dense["coverage"] == 1 else f"{dense['coverage']:.1%} of the"
        click.echo(
            f"Over {share} pixels with a true depth{scaled}: AbsRel {dense['abs_rel']:.3f}, RMSE "
            f"{dense['rmse_m']:.3f} m, delta1 {dense['delta1']:.3f}."
        )
    if reason := why_left_out(study.control, prediction):
        click.echo(f"It will be left out of the scores. {reason}")
    for treatment, own in {"": prediction, **prediction.treated}.items():
        if own.declined:
            click.echo(
                f"{f'Under {treatment}, it' if treatment else 'It'} declined {own.declined:,} of "
                f"{count(len(own.values), 'point')}. It gave no value at those points, and earns no credit for them."
            )
