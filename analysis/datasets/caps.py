"""The largest depths that public data sets record. The field caps models' estimates there before it takes errors."""

CAPS_M = {"KITTI": 80.0, "VIRTUAL": 80.0, "NYU": 10.0}
"""Each cap by the data set's name, as `Manifest.data_set` gives it."""
