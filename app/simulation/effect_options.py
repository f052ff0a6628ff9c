"""The `--effect` options of `howfar simulate`: reading them, and saying what they plant."""

from collections import defaultdict
from collections.abc import Iterable

from howfar.analysis.io.messages import UserError
from howfar.analysis.simulation.effects import MEASURES, Effect

WORDS = {
    "scale": "answers are multiplied by {:g}",
    "compression": "the exponent changes by {:+g}",
    "noise": "noise is multiplied by {:g}",
    "pattern": "everyone shares a new error at each point, with an SD of {:g} in log distance",
}


def read_effects(options: Iterable[str]) -> dict[str, Effect]:
    """Each treatment's effect, from options such as "narrow:scale=0.9"."""
    sizes: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for option in options:
        treatment, _, change = map(str.strip, option.partition(":"))
        measure, equals, size = map(str.strip, change.partition("="))
        if not (treatment and equals):
            raise UserError(f"--effect is '{option}'. Write TREATMENT:MEASURE=SIZE, such as narrow:scale=0.9.")
        if measure not in MEASURES:
            raise UserError(f"--effect '{option}' names no known measure. The measures are {', '.join(MEASURES)}.")
        if measure in sizes[treatment]:
            raise UserError(f"--effect gives the {measure} of {treatment} twice. Give it once.")
        try:
            sizes[treatment][measure] = float(size)
        except ValueError:
            raise UserError(
                f"--effect '{option}' must end in one number, such as 0.9. Repeat --effect for each further change."
            ) from None
    return {treatment: Effect(**own) for treatment, own in sizes.items()}


def in_words(effect: Effect) -> str:
    """What an effect does, as in "answers are multiplied by 0.9"."""
    changed = [measure for measure in MEASURES if getattr(effect, measure) != getattr(Effect(), measure)]
    return "; ".join(WORDS[measure].format(getattr(effect, measure)) for measure in changed) or "nothing changes"
