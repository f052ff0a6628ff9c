from contextlib import ExitStack

import httpx
import pytest

from howfar.analysis.study import Study
from howfar.app.collection import database
from howfar.app.factory import create_app


@pytest.fixture
def connect():
    """Start the application on a study as it now stands, and give a client for it."""
    with ExitStack() as stack:

        def start(folder):
            study = Study.open(folder)
            app = create_app(study, stack.enter_context(database(study)))
            return httpx.Client(transport=httpx.WSGITransport(app), base_url="http://127.0.0.1")

        yield start


@pytest.fixture
def http(connect, study):
    return connect(study)
