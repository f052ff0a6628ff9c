"""Independent, repeatable random streams."""

import numpy as np

from howfar.analysis.files import sha256


def generator(seed: int, *purpose: object) -> np.random.Generator:
    """The stream for one purpose, such as ("points", image). It does not depend on what else was drawn."""
    return np.random.default_rng([seed, int(sha256("\0".join(map(str, purpose))), 16)])
