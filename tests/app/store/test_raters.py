"""The server's running count of raters, against a plain count of the same tables."""

import numpy as np
import pytest
from sqlalchemy import delete, true, update

from client import Visitor
from howfar.analysis.study import Study
from howfar.app.store.database import database, writing
from howfar.app.store.raters import RaterCount
from howfar.app.store.tables import Visit
from support import change_setting, query

HELD = "SELECT image FROM places JOIN visits ON visits.id = visit_id WHERE released IS NULL"


@pytest.mark.usefixtures("either_database")
def test_the_running_count_follows_people_who_come_leave_return_and_are_deleted(connect, study):
    change_setting(study, "raters_per_image", 100)
    http, count, rng = connect(study), RaterCount(), np.random.default_rng(0)
    everyone = true()
    with database(Study.open(study)) as engine:
        for step in range(30):
            for _ in range(rng.integers(3)):
                Visitor(http)
            changes = update(Visit).values(released="timed out"), update(Visit).values(released=None), delete(Visit)
            with writing(engine) as connection:
                connection.execute(changes[step % 3].where(Visit.id == int(rng.integers(1, step + 2))))
            with engine.connect() as connection:
                found = {image: raters for (image, _), raters in count.coverage(connection, "real", everyone).items()}
            assert found == query(study, HELD)["image"].value_counts().to_dict()
    assert sum(found.values()) > 20
