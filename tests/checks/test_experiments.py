"""The experiments on writes and lists, from the strategy to the fault, against a server in several styles."""

import json

import pytest

import resthound
from resthound.tester import explorer, tuning
from resthound.tester.strategies.strategy import Share
from tests.support.catalogue import Catalogue, Style, described
from tests.support.servers import serving

OURS = ("lost_write", "partial_write", "read_only_written", "wrong_listing")
OTHERS = ("mutation", "aiming", "sequences", "races", "cross-user", "shrinking")
PLAIN = Style()
WRAPPED = Style("data", "PUT", "page", "direction")
MERGING = Style(None, "merge", "cursor", "enum")
LINKED = Style("result", "POST", "link", "comma")
PATCHING = Style(None, "json-patch", "header")
FROM_ZERO = Style(paging="page0")
LIST, UPDATE = "GET /shelves/{shelf_id}/articles", "PATCH /shelves/{shelf_id}/articles/{id}"
slow = pytest.mark.external


@pytest.fixture(autouse=True)
def in_a_hurry(monkeypatch):
    """Larger shares of a smaller budget, and hardly any wait."""
    monkeypatch.setattr(explorer, "Share", lambda part, budget: Share(min(part * 6, 1), budget))
    monkeypatch.setattr(tuning, "LOOK_AGAIN", 0.01)
    monkeypatch.setattr(tuning, "LOOK_AGAIN_IF_NOTHING_SHOWS", 0.01)


def run(folder, style, *flaws, name="run.rec", **settings):
    (folder / "api.json").write_text(json.dumps(described(style)))
    with serving(Catalogue(style, *flaws)) as url:
        return resthound.test(
            folder / "api.json", url=url, out=folder / name, **{"budget": 450, "seed": 1, "without": OTHERS} | settings
        )


def found(result):
    return {f"{fault.check}:{fault.kind}" for fault in result.summary.faults if fault.check in OURS}
