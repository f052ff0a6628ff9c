"""Independent, repeatable random streams."""

from hashlib import sha256

import numpy as np


def generator(seed: int, *purpose: object) -> np.random.Generator:
    """The stream for one purpose, such as ("points", image). It does not depend on what else was drawn."""
    return np.random.default_rng([seed, int(sha256("\0".join(map(str, purpose)).encode()).hexdigest(), 16)])
