"""Scoring a model from Python, in a notebook or a training loop."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from howfar.analysis.benchmark.inputs import UNNAMED, as_prediction, require_kind
from howfar.analysis.benchmark.published import Published
from howfar.analysis.benchmark.score import Score, scored, with_runs
from howfar.analysis.io.messages import UserError, ValuesError, count, first_few, in_pythons_words, require_extra
from howfar.analysis.measures.score_columns import ranking_table
from howfar.analysis.measures.similarities import CURVED
from howfar.analysis.models import predictions
from howfar.analysis.models.borrowing import is_module
from howfar.analysis.models.checks import Options
from howfar.analysis.models.one_scale import require_one_scale
from howfar.analysis.models.predictions import Kind, Prediction
from howfar.analysis.people import reference
from howfar.analysis.report.formatting import number, which_images, who
from howfar.analysis.study import View
from howfar.analysis.study.parts import Part
from howfar.analysis.study.publication import Publication, require_published_models
from howfar.analysis.study.sharing import download, is_shared

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from howfar.analysis.benchmark.dataset import HumanDataset
    from howfar.analysis.benchmark.loss import SimilarityLoss


class Benchmark:
    """People's judgements of distance, as `howfar export` wrote them. Load it once, and score any number of models.

    Open one with `Benchmark.load`. `benchmark["name"]` gives the `Score` of one of its own models.

    Examples:
        >>> from howfar.analysis import Benchmark
        >>> benchmark = Benchmark.load("streets-humans")
        >>> {"image", "point", "truth_m"} <= set(benchmark.points)
        True
        >>> benchmark.ranking.index[0]
        'human'
    """

    def __init__(self, published: Published) -> None:
        self._published, self._view, self._results = published, published.view, published.results
        self.ceiling: float = self._results.aligned.ceiling
        """The highest similarity to expect: that of a model with people's errors and no noise of its own."""
        self.ceiling_curved: float = self._results.aligned.likeness[CURVED].ceiling
        """The same upper limit as `ceiling`, for `Score.similarity_curved`."""

    @classmethod
    def load(cls, source: str | PathLike[str]) -> Self:
        """Open a benchmark, and build its human reference.

        Args:
            source: What `howfar export` wrote: a folder, a zip, the https address of a zip, or `hf://OWNER/NAME`.
                A zip or a download is cached, and its files are checked against their checksums. If a command or
                `Score.save` has unpacked it into the working folder, that copy is opened, with the models saved in it.

        Returns:
            The benchmark, ready to score models.

        Raises:
            UserError: If it cannot be found, it is not a benchmark, or its data or settings have changed.

        Examples:
            >>> from howfar.analysis import Benchmark
            >>> benchmark = Benchmark.load("streets-humans")
            >>> set(benchmark.photographs) == set(benchmark.points["image"])
            True
        """
        if is_shared(source):
            downloaded = download(source)
            return cls(Published.open(downloaded.folder, downloaded))
        if not (path := Path(source).expanduser()).is_dir():
            raise UserError(f"There is no folder {path}. Give a benchmark's folder, zip, https address or hf:// name.")
        return cls(Published.open(path))

    def __repr__(self) -> str:
        publication, points = (
            Publication.of(self._view.study, self._view.treatment.name),
            self._results.people.reference.points,
        )
        part = which_images(self._view)
        return (
            f"{publication.name} {publication.version}{part and f', {part}'}: "
            f"{count(points['image'].nunique(), 'image')}, {len(points):,} points, "
            f"{publication.people['kept']:,} {who(self._results.people)}, "
            f"{count(len(self._results.predictions), 'model')}, ceiling {number(self.ceiling)}"
        )

    @property
    def points(self) -> pd.DataFrame:
        """A row for each point: image, point, truth_m and, where known, x, y, width and height.

        `score` takes values in the order of these rows. After `split` or `subset`, each row keeps the index that it has
        in the whole benchmark.
        """
        return self._view.stimuli.points.set_axis(self._view.rows)

    @property
    def reference(self) -> pd.DataFrame:
        """People's answers at each row of `points`: `reference_m`, and their mean, median, SD and number.

        `reference_m` is the average with which models are compared. A point that too few people judged is not scored,
        and has NaN.
        """
        known = self._results.people.reference.points[reference.COLUMNS].drop(columns="truth_m")
        return self.points[["image", "point", "truth_m"]].merge(known, how="left").set_axis(self._view.rows)

    def split(self, part: Part) -> "Benchmark":
        """The "train" or the "test" part, as a benchmark with its own ceiling and ranking. No scene is in both.

        Raises:
            UserError: If all of the images are from one scene, or this is a part already.

        Examples:
            >>> from howfar.analysis import Benchmark
            >>> benchmark = Benchmark.load("streets-humans")
            >>> train, test = benchmark.split("train"), benchmark.split("test")
            >>> set(train.points["image"]) & set(test.points["image"])
            set()
        """
        return Benchmark(self._published.part(part))

    def subset(self, images: Iterable[str]) -> "Benchmark":
        """A benchmark of only these images. For example, set aside some training images to validate on."""
        return Benchmark(self._published.only([images] if isinstance(images, str) else images))

    def loss(
        self,
        measure: str = "similarity",
        *,
        kind: Kind = "depth",
        covers: str | None = None,
    ) -> "SimilarityLoss":
        """A torch module that gives 1 − similarity, with gradients. See `SimilarityLoss` for how to call it.

        In a pooled benchmark, it takes the values to share one scale, as `score` does with `one_scale=True`.

        Args:
            measure: "similarity", or "similarity_curved", which a model cannot raise by compressing far distances.
            kind: What the model's values are, as for `score`. You must set it if they are "disparity".
            covers: Which part of the picture the model's maps show, as for `score`. Maps that differ in size from
                their pictures need it: "frame" if they show all of each, or else a value such as "patches:14".

        Examples:
            >>> import torch
            >>> from howfar.analysis import Benchmark
            >>> train = Benchmark.load("streets-humans").split("train")
            >>> values = torch.tensor(train.points["truth_m"].to_numpy() ** 0.5, requires_grad=True)
            >>> loss = train.loss()(values)
            >>> loss.backward()
            >>> abs(1 - loss.item() - train.score(values, kind="depth").similarity) < 1e-4
            True
        """
        require_extra("torch", "A loss", "models")
        from howfar.analysis.benchmark.loss import SimilarityLoss

        return SimilarityLoss(self._view, self._results.aligned.split_half, measure, kind, covers)

    def dataset(
        self, input_size: tuple[int, int] | None = None, normalise: Literal["imagenet", "none"] | None = None
    ) -> "HumanDataset":
        """A torch dataset of its photographs, points and people's answers. `HumanDataset` says what an item holds.

        Args:
            input_size: The (height, width) to stretch each photograph to, so that those of different sizes batch.
            normalise: "imagenet" to standardise the colours, which otherwise run from 0 to 1.

        Raises:
            UserError: If the benchmark lacks its photographs.
        """
        require_extra("torch", "A dataset", "models")
        from howfar.analysis.benchmark.dataset import HumanDataset

        return HumanDataset(self._results.people, input_size, normalise)

    @property
    def treatments(self) -> list[str]:
        """The names of the experimental treatments, if any. The first is the control, which `load` opens."""
        return [treatment.name for treatment in self._view.study.settings.treatments]

    def under(self, treatment: str) -> "Benchmark":
        """The benchmark of one treatment: its own points, photographs, people, models and ceiling."""
        return Benchmark(self._published.under(treatment))

    @property
    def photographs(self) -> dict[str, Path]:
        """Each image's file, by its id. Raises UserError if the benchmark came without them."""
        self._view.stimuli.require_pictures()
        return {image: self._view.stimuli.picture_path(image) for image in self._view.stimuli.manifest.pictures}

    @property
    def ranking(self) -> pd.DataFrame:
        """A table of scores: people first, then the benchmark's models from the most human-like down, then baselines.

        The scores are aligned: each image's estimates are first scaled and shifted to fit the true distances.
        """
        return ranking_table(self._results.aligned)

    def __getitem__(self, model: str) -> "Score":
        """The score of one of the benchmark's own models, by its name."""
        known = {each.model: each for each in (*self._results.predictions, *self._results.for_test_part)}
        if model not in known:
            raise KeyError(f"{model} is not among the benchmark's models: {first_few(known)}")
        if known[model].trained_on_people and self._view.images is not None and not self._view.is_held_out:
            raise UserError(f"{model} was trained on these people, so only the test part scores it.")
        treated = {}
        for other in self._other_pictures:
            require_published_models(other, within=(folder := predictions.folder_of(other, model)))
            if folder.exists() and not predictions.why_out_of_date(other, saved := predictions.load(folder)):
                treated[other.treatment.name] = saved
        return scored(self._published, replace(known[model], treated=treated))

    def score(
        self,
        model: Any,
        kind: Kind | None = None,
        *,
        name: str | None = None,
        family: str = "",
        trust_scale: bool = False,
        covers: str | None = None,
        depth_scale: float | None = None,
        one_scale: bool = False,
        treated: Mapping[str, Any] | None = None,
        trained_on_people: bool = False,
        step: float | None = None,
        strict: bool = True,
        **running: Any,
    ) -> "Score":
        """Score a model on accuracy and human-likeness, and write nothing.

        A module's mode and device, torch's settings and the random state are afterwards as they were.

        Args:
            model: One of:

                - an array or tensor, with a value for each row of `points`;
                - a DataFrame with image, point and value;
                - a dictionary from each image's id to its map;
                - the path of a folder of maps, or of a table;
                - a function from a PIL image to its map;
                - a function of a PIL image and `points`, each a row of x and y, that returns a value for each;
                - a torch module.

                A function or a module's `forward` may also require `image_id` or `intrinsics`, and is then given those.
                A value that is not finite, or a hole in a map, means that the model declines that point.
            kind: "metric" (metres), "depth" (larger is farther) or "disparity" (larger is nearer). It can be left
                out only for the path of a table that states it.
            name: What to call the model in tables and figures: by default, FAMILY/STEP for a checkpoint. In a table of
                several models, the one to score.
            family: The name that it shares with related models, such as other sizes of one network.
            trust_scale: For files, accept `depth_scale` even if another common scale fits the truth better.
            covers: Which part of the image a map shows, if their sizes differ: "frame" (all of it), "kitti", "centre",
                "patches:14" (a value for each patch of 14 × 14 pixels, from the top left) or "TOP:BOTTOM,LEFT:RIGHT".
            depth_scale: The values' units per metre, such as 1000 for millimetres.
            one_scale: Whether a relative model's values share one scale and shift in all pictures. It matters only in
                a pooled benchmark, which has too few points in a picture to fit those. Without it, each map is aligned
                on its frame's depth, and values at the points alone are refused.
            treated: For `Score.effects`, the model's values or maps for other treatments' pictures, by treatment. A
                function or a module is run on those pictures automatically.
            trained_on_people: Whether the model was trained on this benchmark's answers. If so, it is marked and is
                ranked on the test part only. Scoring it on the whole benchmark then returns its test score.
            step: For a checkpoint, its position in the training run, such as its epoch. `family` names the run.
            strict: If False, values that make no sense, such as a flat or reversed map, give NaN scores and the reason
                as `note`. A training loop then survives an early checkpoint. Any other mistake is still raised.
            **running: For a torch module: device, batch_size, precision, input_size and normalise. Without `device`,
                the module runs where it is.

        Returns:
            The model's scores. Print it for a summary.

        Raises:
            UserError: If `kind` is missing, the values do not fit the benchmark's points, or a function or module
                needs photographs that the benchmark lacks.
            TypeError: If `running` is given with anything but a torch module.

        Examples:
            A value for each point, here the truth with 10% of noise:

            >>> import numpy as np
            >>> from howfar.analysis import Benchmark
            >>> benchmark = Benchmark.load("streets-humans")
            >>> truth = benchmark.points["truth_m"]
            >>> noise = np.random.default_rng(0).lognormal(0, 0.1, len(truth))
            >>> result = benchmark.score(truth * noise, kind="metric", name="noisy")
            >>> abs(result.similarity) < 0.2  # random errors are not people's
            True

            A function of the photograph, here one that takes lower pixels to be nearer:

            >>> def lower_is_nearer(picture):
            ...     return np.tile(np.linspace(1, 2, picture.height)[:, None], picture.width)
            >>> ramp = benchmark.score(lower_is_nearer, kind="disparity", name="ramp")
            >>> ramp.name, ramp.abs_rel < 0.2
            ('ramp', True)
        """
        with in_pythons_words():
            trust_scale = trust_scale or not isinstance(model, str | PathLike)
            name = name or (f"{family}/{step:.10g}" if step is not None and family else None)
            options = Options(name, kind, depth_scale, covers, False, family, trust_scale, bool(treated))
            options = replace(options, trained_on_people=trained_on_people, step=step, one_scale=one_scale)
            require_kind(model, options)
        try:
            return scored(self._published, self._prediction(model, options, treated or {}, running))
        except ValuesError as refusal:
            if strict:
                raise
            points = self._view.stimuli.points
            about = options.model or UNNAMED, kind or "depth", options.training
            return scored(
                self._published,
                Prediction.at(points, np.full(len(points), np.nan), *about, family=family),
                str(refusal),
            )

    def plot(self, scores: Iterable[Score] = (), steps_are: str = "steps") -> "Figure":
        """Draw runs of checkpoints as paths through accuracy and similarity, among the benchmark's own models.

        Args:
            scores: Results from `score`, in the order of training unless they have a `step`. Each family is one run.
                Runs that were saved in the benchmark are drawn too.
            steps_are: What the title calls the numbers along a path.

        Returns:
            A Matplotlib figure. A notebook shows it, and its `savefig` writes it to a file.

        Raises:
            UserError: If there is no run, or a score is from other images.
        """
        from howfar.analysis.report.figures.runs import paths, runs_in
        from howfar.analysis.report.figures.spotlight import for_notebook

        if not runs_in(results := with_runs(self._results, list(scores))):
            raise UserError("There is no run to draw. Give the scores of two or more checkpoints of one family.")
        return for_notebook(lambda: paths(results, steps_are))

    def _prediction(
        self, model: Any, options: Options, treated: Mapping[str, Any], running: dict[str, Any]
    ) -> Prediction:
        """The model's checked values for this benchmark's pictures, with any for other treatments' pictures."""
        with in_pythons_words():
            prediction = as_prediction(self._view, model, options, **running)
            require_one_scale(self._view, prediction)
            at_hand = self._view.other_pictures_at_hand if callable(model) else []
            others = {each.treatment.name: model for each in at_hand if each.treatment.name not in prediction.treated}
            for treatment, given in (others | dict(treated)).items():
                if (other := self._view.under(treatment)).has_controls_pixels or not self._view.has_controls_pixels:
                    raise UserError(
                        "treated= can be given only when you score on a benchmark's control, and it can name only "
                        "treatments that change the pictures."
                    )
                same = replace(options, model=prediction.model, kind=prediction.kind)
                how = running if is_module(given) else {}
                prediction.treated[treatment] = as_prediction(other, given, same, **how)
                require_one_scale(other, prediction.treated[treatment])
            return prediction

    @property
    def _other_pictures(self) -> list[View]:
        return self._view.other_pictures if self._view.has_controls_pixels else []
