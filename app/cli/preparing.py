"""Making a study: init and prepare."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from howfar.analysis.messages import count, some
from howfar.app.cli.common import (
    EXISTING,
    EXISTING_FILE,
    PATH,
    as_mapping,
    command_line,
    conclude,
    depth_scale_option,
    open_study,
    study_argument,
)

if TYPE_CHECKING:
    from howfar.analysis.stimuli import Stimuli
    from howfar.analysis.study import Study


@click.command()
@click.argument("folder", metavar="STUDY", type=PATH)
@click.option("--preset", type=click.Choice(["kitti", "nyu", "custom"], case_sensitive=False), help="[default: custom]")
@click.option(
    "--set", "changes", multiple=True, callback=as_mapping, metavar="SECTION.KEY=VALUE", help="Change a setting."
)
@click.option("--from", "original", type=PATH, callback=open_study, metavar="STUDY", help="Copy all but its answers.")
def init(folder: Path, preset: str | None, changes: dict[str, str], original: "Study | None") -> None:
    """Make a study folder."""
    from howfar.analysis.study import Study
    from howfar.app.recruiting.launching import blocklist_after

    if preset and original:
        raise click.UsageError("Give --preset or --from, not both.")
    if original and (blocked := blocklist_after(original)):
        changes = {"recruit.blocked": json.dumps(blocked)} | changes
        click.echo(f"People who took part in {original.folder} will be kept out.")
    study = Study.create(folder, original or preset or "custom", changes)
    click.echo(f"Put your own consent text in {study.consent_path} before people take part.")
    ready = original and study.is_prepared and study.settings.design.distance == original.settings.design.distance
    following = command_line("serve", folder) if ready else command_line("prepare", folder, "SOURCE")
    conclude([folder / "study.toml", study.consent_path, study.texts_path], following)


@click.command()
@study_argument
@click.argument("source", type=EXISTING)
@click.option(
    "--split", type=EXISTING_FILE, help="Use only the frames in this list (BTS, monodepth2, splits.mat, names)."
)
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Take a seeded subset, spread over scenes.")
@depth_scale_option
def prepare(study: "Study", source: Path, split: Path | None, sample: int | None, depth_scale: float | None) -> None:
    """Choose points on the photographs in SOURCE, which has their depth too."""
    from howfar.analysis.datasets.layouts import recognise
    from howfar.analysis.datasets.prepare import prepare
    from howfar.app.collection import adopt_stimuli

    def approve(stimuli: "Stimuli") -> None:
        if discarded := adopt_stimuli(study, stimuli):
            click.echo(
                f"Discarded {count(discarded, 'visit')} to the earlier points. None held a real person's answer."
            )

    prepared = prepare(study, recognise(source), split=split, sample=sample, depth_scale=depth_scale, approve=approve)
    points, manifest = prepared.stimuli.points, prepared.stimuli.manifest
    click.echo(
        f"{manifest.layout}: {count(len(points), 'point')} on {count(len(manifest.pictures), 'image')}, "
        f"from {points['truth_m'].min():.2f} to {points['truth_m'].max():.2f} m."
    )
    if prepared.absent:
        click.echo(f"{source} lacks {count(len(prepared.absent), 'frame')} of the split: {some(prepared.absent, 3)}.")
    for name in prepared.skipped:
        click.echo(f"Skipped {name}: it has fewer than {study.settings.design.points_per_image} clear points.")
    written = [study.stimuli_folder / name for name in ("points.csv", "images", "preview.html")]
    conclude(written, f"look at {written[-1]}, then {command_line('serve', study.folder)}")
