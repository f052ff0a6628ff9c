import shutil

import pytest

from howfar.analysis.study import Study
from howfar.experiments.simulated import populate
from support import howfar, make_study, write_frames


@pytest.fixture(scope="session")
def many_frames(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("frames"), count=8)


@pytest.fixture(scope="session")
def answered(tmp_path_factory, many_frames):
    """Eight images, with simulated people and four simulated models."""
    about = {"authors": '["The test suite"]', "licence": "CC-BY-4.0", "date": "2026-12-31", "cite_as": "A | test"}
    settings = {f"export__{name}": value for name, value in about.items()}
    folder = make_study(tmp_path_factory.mktemp("answered") / "rooms", many_frames, analysis__splits=100, **settings)
    populate(Study.open(folder), models=4)
    howfar("export", folder, folder.with_name("exported"))
    return folder


@pytest.fixture
def exported(answered, tmp_path):
    return shutil.copytree(answered.with_name("exported"), tmp_path / "rooms-humans")
