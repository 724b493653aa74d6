"""Who may do what, by operation and identity, as far as the replies of a run show it."""

from collections import defaultdict

from resthound.checks.access import ACCESS, DIRECT, TRIAL
from resthound.checks.privacy import REFUSALS
from resthound.model.faults import Check
from resthound.model.steps import ANONYMOUS, IMPOSTOR
from resthound.report.findings import Findings
from resthound.report.tables import Table, cells

_NOTE = (
    "Yes: some request worked. No: every request that got an answer on the matter was refused. Another's data is an "
    "object that a different user made during the run; a yes there is a fault only if the object is private."
)


def access_table(findings: Findings) -> Table | None:
    """None with fewer than two identities."""
    recording = findings.recording
    identities = recording.identities()
    if len(identities) < 2:
        return None
    own: defaultdict[tuple[str, str], set[bool]] = defaultdict(set)
    others: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for number, step in recording.purposes():
        user, part = step.identity or identities[0].name, step.part
        crosses = (
            part
            and part.kind.startswith((TRIAL, Check.CROSS_USER_ACCESS))
            and (part.role, part.about) == (ACCESS, DIRECT)
        )
        if user == IMPOSTOR or (not crosses and True in own[step.operation, user]):
            continue
        exchange = recording.exchange(number).as_meant()
        if crosses and (exchange.succeeded or exchange.status in REFUSALS):
            others[step.operation][user] = exchange.succeeded  # the last one is on the surest ground
        elif exchange.succeeded or (exchange.status in (401, 403) and (part is None or user == ANONYMOUS)):
            own[step.operation, user].add(exchange.succeeded)
    faulty = {key for each in findings.faults if each.check is Check.CROSS_USER_ACCESS for key in each.operations}
    users = [*(each.name for each in identities), ANONYMOUS]
    rows = [
        cells(key, *(_answer(own[key, user]) for user in users), _crossing(others[key], key in faulty))
        for key in findings.summary.operations
        if others[key] or any(own[key, user] for user in users)
    ]
    names = [f"{each.name} ({each.role})" if each.role else each.name for each in identities]
    columns = ["Operation", *names, "No credentials", "On another's data"]
    return Table("Who may do what", columns, rows, _NOTE, labels=len(columns))


def _answer(outcomes: set[bool]) -> str:
    return "yes" if True in outcomes else "no" if outcomes else ""


def _crossing(outcomes: dict[str, bool], faulty: bool) -> str:
    if faulty:
        return "yes: a fault"
    if len(set(outcomes.values())) > 1:
        return "only " + ", ".join(user for user, worked in outcomes.items() if worked)
    return _answer(set(outcomes.values()))
