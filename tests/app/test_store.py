import json

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from client import Visitor, enrol
from howfar.analysis.study import Study
from howfar.app.store.database import database, writing
from howfar.app.store.tables import Base
from support import change_setting, execute, howfar, query, refused

pytestmark = pytest.mark.usefixtures("either_database")


def test_the_migrations_build_the_tables_and_commits_are_durable(study):
    with database(Study.open(study)) as engine, writing(engine) as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
        durable = {"sqlite": ("PRAGMA synchronous", 2), "postgresql": ("SHOW synchronous_commit", "on")}[engine.name]
        assert connection.exec_driver_sql(durable[0]).scalar() == durable[1]


def test_a_database_from_a_later_version_is_left_alone(http, study):
    execute(study, "UPDATE alembic_version SET version_num = '999'")
    assert "Upgrade howfar" in refused(study, "status", study)


@pytest.mark.parametrize(("key", "value"), [("max_m", 50), ("spacing", '"linear"'), ("visual_angle_deg", 20)])
def test_a_real_answer_locks_the_design(http, study, key, value):
    visitor = Visitor(http)
    visitor.save(0), visitor.save(1)
    change_setting(study, key, value)
    for command in (["serve", "--port", 0], ["score"], ["simulate", "--participants", 1]):
        assert f"{key} (it was" in refused(study, command[0], study, *command[1:])


def test_a_real_answer_locks_the_points_but_not_the_rest(http, study, frames):
    Visitor(http).finish()
    assert "cannot be changed: the points" in refused(
        study, "prepare", study, frames, "--depth-scale", 1000, "--sample", 2
    )
    change_setting(study, "raters_per_image", 40)
    howfar("prepare", study, frames, "--depth-scale", 1000)
    assert json.loads(howfar("status", study, "--json"))["answers"] == 32


def test_new_points_discard_simulated_answers_and_stop_a_stale_server(http, study, frames):
    howfar("simulate", study, "--participants", 2)
    waiting = Visitor(http)
    waiting.save(0)  # practice locks nothing
    assert "Discarded 3 visits" in howfar("prepare", study, frames, "--depth-scale", 1000, "--sample", 2)
    assert json.loads(howfar("status", study, "--json"))["answers"] == 0
    assert (waiting.save(1).status_code, enrol(http).status_code) == (401, 503)


def test_someone_who_was_turned_away_but_answers_after_all_holds_their_places(http, study):
    visitor = Visitor(http)
    visitor.put("turned-away")
    visitor.finish()
    assert query(study, "SELECT released FROM visits")["released"].isna().all()


def test_a_change_of_design_never_discards_a_completion_code(http, study):
    visitor = Visitor(http)
    visitor.finish(), visitor.put("withdrawal")
    change_setting(study, "max_m", 50)
    assert "cannot be changed" in refused(study, "serve", study, "--port", 0)


def test_the_wrong_environment_never_makes_a_study_look_empty(http, study, either_database, postgres, monkeypatch):
    Visitor(http).finish()
    monkeypatch.setenv("HOWFAR_DATABASE_URL", postgres.new_database() if either_database == "sqlite" else "")
    for words in (
        ["status"],
        ["backup", study.parent / "backup.zip"],
        ["forget", "visit-00001"],
        ["serve", "--port", 0],
    ):
        assert "HOWFAR_DATABASE_URL" in refused(study, words[0], study, *words[1:])
