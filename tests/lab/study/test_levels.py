from resthound.model.code import CodeSample, Count
from studies.levels import Suite, study
from tests.support.reports import PETS
from tests.support.traffic import exchange, recording_of


def test_each_level_has_the_requests_errors_and_code_that_it_took(tmp_path):
    lines = [("GET /pets", 200), ("GET /pets", 500), ("GET /pets/1", 404), ("GET /vets", 200)]
    lines += [("POST /pets", 500), ("DELETE /pets/1", 204)]
    traffic = [exchange(number, *line) for number, line in enumerate(lines, 1)]
    samples = [CodeSample("pets", traffic[at].started - 0.001, Count(count, 100)) for at, count in ((0, 10), (5, 40))]
    samples.append(CodeSample("pets", traffic[-1].started + 9, Count(45, 100)))
    run = study(recording_of(tmp_path / "run.rec", traffic, spec=PETS, samples=samples))
    assert run.prefixes == {1: Suite(4, 1, 1, (10, 40)), 2: Suite(6, 2, 2, (40, 45))}
    assert (run.smallest[1], run.smallest[2]) == (Suite(3, 0, 0), Suite(5, 1, 1))
    assert run.items[2] == 100 > run.items[3]
