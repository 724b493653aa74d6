import csv
import io
import re

import pytest

from resthound.jobs import judging, pairs
from resthound.model.advice import ModelAccess
from resthound.model.errors import UsageError
from resthound.summary.settings import AnalysisSettings
from tests.support.cli import resthound
from tests.support.models import prompt_of, scripted_model, sheet_of_failures


def verdict(body):
    """One judge reads the logs, the other calls the first pair a duplicate in any case, and the arbiter reads them."""
    text = prompt_of(body)
    same = len(set(re.findall(r"(\w+)Error", text))) == 1
    same |= body["model"] == "hasty" and "/a/1\n" in text and "/a/2\n" in text
    return {"reason": "=because", "label": "duplicate" if same else "distinct"}


def test_two_judges_and_an_arbiter_label_a_sheet(tmp_path):
    sheet = sheet_of_failures(tmp_path, 4)
    with scripted_model(verdict) as model:
        flags = ("--llm-url", model.url, "--llm-model", "hasty", "--llm-model", "careful", "--arbiter", "wise")
        done = resthound("pairs", "judge", sheet, *flags, "--llm-cache", tmp_path / "cache")
    assert "6 of 6 pairs are model-labelled" in done.stdout
    assert "agree on 83.3% of 6; kappa 0.667. The arbiter decided 1." in done.stdout
    asked = model.asked("judge")
    assert len(asked) == 13 and all(body["temperature"] == 0 and len(body["messages"]) == 10 for body in asked)
    shown = prompt_of(next(body for body in asked if body["model"] == "wise"))
    assert all(part in shown for part in ("Response: 500 oops", "> stock", "stock: ", "KeyError"))
    assert "hunter2" not in shown

    labelled = tmp_path / "pairs.model-labelled.csv"
    rows = list(csv.DictReader(io.StringIO(labelled.read_text(encoding="utf-8-sig"))))
    assert {(row["first"], row["second"]) for row in rows if row["label"] == "duplicate"} == {("1", "3"), ("2", "4")}
    assert rows[0]["source"].startswith("model-labelled") and rows[0]["reason"] == "'=because"
    assert pairs.score([labelled], [], AnalysisSettings())["label_sets"][str(labelled)]["pairs"] == 6


def test_judging_resumes_and_keeps_corrections(tmp_path):
    sheet = sheet_of_failures(tmp_path, 4)

    def judge(**options):
        access = ModelAccess(model.url, cache=tmp_path / "cache", parallel=1, **options)
        return judging.judge(sheet, ["hasty", "careful"], f"wise@{model.url}", access)

    with scripted_model(verdict) as model:
        assert 0 < judge(max_tokens=2800).labelled < 6
        done = judge()
        assert (done.labelled, len(model.requests)) == (6, 13)
        done.sheet.write_bytes(corrected := done.sheet.read_bytes().replace(b'\n"distinct"', b'\n"duplicate"', 1))
        with pytest.raises(UsageError, match="holds other labels"):
            judge()
    assert done.sheet.read_bytes() == corrected


def test_one_model_cannot_be_both_judges(tmp_path):
    with pytest.raises(UsageError, match="three different models"):
        judging.judge(tmp_path / "pairs.csv", ["a", "a"], "b", ModelAccess())


def test_not_even_force_replaces_a_recording(tmp_path):
    sheet, recording = sheet_of_failures(tmp_path, 2), tmp_path / "run.rec"
    with scripted_model(verdict) as model, pytest.raises(UsageError, match="is a recording"):
        access = ModelAccess(model.url, cache=tmp_path / "cache")
        judging.judge(sheet, ["hasty", "careful"], "wise", access, out=recording, overwrite=True)
