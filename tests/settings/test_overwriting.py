import pytest

from resthound.model.errors import UsageError
from resthound.settings.overwriting import check_outputs


def test_two_outputs_cannot_share_a_file_that_is_yet_to_be_made(tmp_path):
    check_outputs({"out": tmp_path / "a", "save-hints": tmp_path / "b"})
    with pytest.raises(UsageError, match="--out and --save-hints both name"):
        check_outputs({"out": tmp_path / "a", "save-hints": tmp_path / "b" / ".." / "a"})


def test_an_output_may_bring_only_its_own_input_up_to_date(tmp_path):
    (path := tmp_path / "a").touch()
    check_outputs({"write-baseline": path, "baseline": path})
    with pytest.raises(UsageError, match="also given as rules"):
        check_outputs({"write-baseline": path, "rules": path})
