from contextlib import ExitStack

import httpx
import pytest

from howfar.analysis.study import Study
from howfar.app.recruitment.platforms import prolific_api
from howfar.app.server.application import create_app
from howfar.app.store.database import database
from howfar.experiments.prolific_stand_in import TOKEN
from participant import Participant
from postgres import Postgres
from recruiting import CheckedProlific, OnProlific, on_loopback
from support import howfar, serving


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


@pytest.fixture
def server(study):
    with serving(study) as running:
        yield running


@pytest.fixture
def arrive(chromium):
    people = []

    def open_page(url, **options):
        people.append(Participant(chromium, url, **options))
        return people[-1]

    yield open_page
    for person in people:
        person.context.close()
        assert person.errors == []


@pytest.fixture(scope="session")
def postgres():
    running = Postgres()
    yield running
    running.remove()


@pytest.fixture
def on_postgres(postgres, monkeypatch):
    monkeypatch.setenv("HOWFAR_DATABASE_URL", postgres.new_database())


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request):
    if request.param == "postgresql":
        request.getfixturevalue("on_postgres")
    return request.param


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


@pytest.fixture
def prolific(stack, monkeypatch):
    stand_in = CheckedProlific()
    stand_in.url = stack.enter_context(on_loopback(stand_in.app))
    monkeypatch.setenv("HOWFAR_PROLIFIC_URL", stand_in.url)
    monkeypatch.setenv("HOWFAR_PROLIFIC_TOKEN", TOKEN)
    monkeypatch.setattr(prolific_api, "WAITS_S", (0.01, 0.01, 0.01))
    yield stand_in
    assert stand_in.violations == []


@pytest.fixture
def site(study, stack, prolific):
    """A study of three images that needs six people, served for Prolific, and not yet launched."""
    return OnProlific(study, stack, prolific, design__raters_per_image=4)


@pytest.fixture
def launched(site):
    howfar("recruit", "launch", site.folder, "--yes")
    return site
