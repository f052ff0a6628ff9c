"""Recruiters' exports, after researchers have worked on them."""

import pytest

from howfar.analysis import UserError
from howfar.app.recruitment.platforms.downloads import read_submissions


def test_the_id_may_be_headed_as_in_a_survey(tmp_path):
    (path := tmp_path / "export.csv").write_text("Submission id,PROLIFIC_PID,Status\ns1,p1,APPROVED\n")
    assert [each[:3] for each in read_submissions(path, "prolific")] == [("s1", "p1", "approved")]
    path.write_text("Submission id,Who,Status\ns1,p1,APPROVED\n")
    with pytest.raises(UserError, match=r"no column participant_id.* Rename the column\.$"):
        read_submissions(path, "prolific")
