"""Pure functions on float64 arrays.

Values are shaped (images, estimators, points): an "estimator" is one model, or one half of the people in one split.
Images with fewer points are padded with zeros, which `Grid` keeps out of every sum. NaN means undefined.
"""
