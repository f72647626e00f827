"""What a lesson claims is no accident of its seed. `make test-seeds` runs this, as it is long."""

import os

import pytest
from a_student import broken_claims, expected_of, steps, with_seed
from matplotlib import pyplot

from tinygrad_edu.teaching.course import lessons

pytestmark = pytest.mark.skipif("TINYGRAD_EDU_SEEDS" not in os.environ, reason="make test-seeds")
SEEDED = [x for x in lessons() if with_seed(x.source, 1) != x.source]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("lesson", SEEDED, ids=lambda lesson: lesson.name)
def test_claims_hold_and_solutions_pass(lesson, seed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scope, printed = {"__name__": "__main__"}, ""
    for source, attempt in steps(lesson, only_solutions=True, seed=seed):
        exec(with_seed(source, seed), scope)
        pyplot.close("all")  # as a notebook does after each cell
        printed += (said := capsys.readouterr().out)
        if attempt:
            attempt.assert_got(said)
    assert broken_claims(lesson, printed) == []
    exec(expected_of(lesson).get("UNPRINTED", ""), scope)
