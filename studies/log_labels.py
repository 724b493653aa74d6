"""Labels each 5xx of a run with the cause that the server logged for it. It shares no code with the product.

Each server has a reader of its own, which knows that server's format and an exact key from a request to its entry.
A cause is the root exception's type and the innermost line of the server's own code. Where there is no such line it
is the line that raised, and a database's error also counts by what it objects to.
"""

import json
import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

OWN_CODE = {
    "scout-api": "se.devscout.",
    "features-service": "org.javiermf.",
    "kinto": "/kinto/",
    "jupyterhub": "/jupyterhub/",
    "labelstudio": "/label_studio/",
}
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Failure(NamedTuple):
    id: int
    request_id: str
    started: float
    ended: float
    sent: str
    reply: str


class Label(NamedTuple):
    cause: str
    head: str  # the entry's first line, by which it is told from others with the same cause


def labels(server, recording, failed):
    """By exchange. The log is beside the recording, with the suffix .log."""
    log = re.sub(r"\x1b\[[\d;]*m", "", Path(recording).with_suffix(".log").read_bytes().decode(errors="replace"))
    entries = READERS[server](log, failed, Path(recording))
    sent = {failure.id: failure.sent for failure in failed}
    return {
        number: Label(found, entry.partition("\n")[0].strip())
        for number, entry in entries.items()
        if entry and (found := cause(server, entry, sent[number]))
    }


def cause(server, entry, sent):
    if server == "gitea" and "PANIC" in entry:
        return "panic " + re.search(r"/work/(\S+)", entry.rpartition("/runtime/panic.go")[2])[1]
    if server == "gitea":
        found = re.search(r"(\w+\.go:\d+):\S+ \[E\] (.*)", entry)
        return found and f"{found[1]} {_words(found[2].removeprefix('InternalServerError: '), sent, 3)}"
    root = (_python_root if "Traceback" in entry else _java_root)(entry)
    if root is None:
        return None
    kind, message, frames = root
    own = [frame for frame in frames if OWN_CODE[server] in frame and not re.search(r"\$\$|CORSFilter", frame)]
    objection = _words(message, sent, 6) if re.search("SQL|sqlite3", kind) else ""
    return f"{kind} {(own or frames)[0]} {objection}".strip()


def _words(message, sent, count):
    words = re.findall(r"(?<![\w/.-])[A-Za-z_]+(?:\.[a-z_]+)?(?![\w/-])", message.partition("\n")[0])
    values = set(re.findall(r"\w+", re.sub(r'"\w+": ?', "", sent)))
    return " ".join([word for word in words if word not in values or len(word) < 5][:count])


def _java_root(entry):
    """Both servers print the root cause first."""
    text = re.sub(r"(?m)^! ", "", entry)
    found = re.search(r"(?ms)^((?:[a-z]\w*\.)+[\w$]+)(?:: (.*?))?\n((?:\t?at [^\n]*\n)+)", text + "\n")
    frames = found and re.findall(r"(?m)^\t?at (\S+\([^)]*\))", text[found.start(3) :])
    return found and (found[1], found[2] or "", frames)


def _python_root(entry):
    """The last exception, or the one that it was raised from. The frames are those of the whole chain."""
    last = re.split(r"During handling of the above exception", entry)[-1]
    frames, root = [], None
    for block in re.split(r"The above exception was the direct cause", last):
        indent = re.search(r"(?m)^( *)Traceback", block)
        calls = list(
            re.finditer(r'File "[^"]*?(?:site-packages|lib/python[\d.]+)?(/[^"]*)", line (\d+), in (\S+)', block)
        )
        if indent and calls:
            paths = (re.sub(r".*site-packages", "", call[1]) for call in reversed(calls))
            frames += [f"{path}:{call[2]}" for path, call in zip(paths, reversed(calls), strict=True)]
            heading = re.search(rf"(?m)^{indent[1]}([A-Za-z_][\w.]*)(?:: (.*))?$", block[calls[-1].end() + 1 :])
            root = root or (heading and (heading[1], heading[2] or ""))
    return root and (*root, frames)


def _entries(log, head):
    return re.split(rf"(?m)^(?={head})", log)


def _by_reference(log, failed, head, reference):
    entries = {}
    for entry in _entries(log, head):
        if found := re.search(reference, entry.partition("\n")[0]):
            entries.setdefault(found[0], entry)
    return {each.id: entries.get(found[0]) for each in failed if (found := re.search(reference, each.reply))}


def _scout(log, failed, _):
    """The reply and the entry share a random reference. A reply without one has the message of an entry of its time."""
    head = r"(?:INFO|WARN|ERROR) +\[|127\.0\.0\.1 "
    entries, everything = _by_reference(log, failed, head, r"\b[0-9a-f]{16}\b"), _entries(log, head)
    for each in failed:
        if each.id not in entries and (found := re.search(r'"message":"([^"]+)"', each.reply)):
            same = [entry for entry in everything if f"Exception: {found[1]}\n" in entry]
            times = [datetime.fromisoformat(entry[7:30].replace(",", ".") + "Z").timestamp() for entry in same]
            near = [
                entry for time, entry in zip(times, same, strict=True) if each.started - 0.001 <= time <= each.ended
            ]
            if len({cause("scout-api", entry, each.sent) for entry in near}) == 1:
                entries[each.id] = near[0]
    return entries


def _label_studio(log, failed, _):
    """The reply and the entry share a random reference."""
    return _by_reference(log, failed, r"\[\d{4}-\d\d-\d\d |\[\d\d/\w+/\d{4} ", UUID)


def _features(log, failed, recording):
    """Tomcat's access log, which the product never sees, gives each request's thread: `%I %{x-request-id}i %s`."""
    stacks, requests = defaultdict(list), defaultdict(list)
    for entry in _entries(log, r"\d{4}-\d\d-\d\d "):
        if found := re.match(r".* ERROR .*?(exec-\d+)\].*Servlet\.service\(\)", entry):
            stacks[found[1]].append(entry)
    for thread, key in re.findall(r"(?m)(exec-\d+) (\S+) 500$", recording.with_suffix(".access").read_text()):
        requests[thread].append(key)
    entries = {key: entry for thread in requests for key, entry in zip(requests[thread], stacks[thread], strict=True)}
    return {each.id: entries.get(each.request_id) for each in failed}


def _kinto(log, failed, _):
    """The line before a stack ends with the request's id."""
    entries = {}
    for found in re.finditer(rf"(?m)^.*rid=({UUID}).*\n(?=Traceback)", log):
        end = re.compile(r"(?m)^.*rid=|^--- Logging error|\Z").search(log, found.end())
        entries[found[1]] = log[found.start() : end.start()]
    return {each.id: entries.get(each.request_id) for each in failed}


def _jupyterhub(log, failed, _):
    """One thread logs the stack and then, at once, the request's headers."""
    entries, stack = {}, None
    for entry in _entries(log, r"\[[DIWEC] \d{4}-"):
        if "Uncaught exception" in entry.partition("\n")[0]:
            stack = entry
        elif found := re.search(rf'"X-Request-Id": "({UUID})"', entry):
            entries[found[1]], stack = stack, None
    return {each.id: entries.get(each.request_id) for each in failed}


def _gitea(log, failed, _):
    """An error has a place and the message that the reply repeats. A panic follows a line that has its path."""
    stamped = [
        (datetime.strptime(entry[:19], "%Y/%m/%d %H:%M:%S").replace(tzinfo=UTC).timestamp(), entry)
        for entry in _entries(log, r"\d{4}/\d\d/\d\d \d\d:")[1:]
    ]
    lines = [(time, entry) for time, entry in stamped if re.match(r".* \[E\] InternalServerError", entry)]
    paths = [
        (time, found[1]) for time, entry in stamped if (found := re.match(r".* failed +\w+ (\S+) .* panic in", entry))
    ]
    panics = list(zip(paths, (entry for _, entry in stamped if "[E] PANIC" in entry), strict=True))
    entries = {}
    for each in failed:
        message = json.loads(each.reply).get("message") if each.reply.startswith("{") else None
        near = [entry for time, entry in lines if each.started - 1 <= time <= each.ended]
        same = [entry for entry in near if message and message.split()[:12] == entry.split(": ", 1)[1].split()[:12]]
        if len({entry.split()[2] for entry in same}) == 1:
            entries[each.id] = same[0]
        for (time, path), entry in panics if each.reply.lstrip().startswith("<") else ():
            if each.started - 1 <= time <= each.ended and each.sent.startswith(unquote(path)):
                entries.setdefault(each.id, entry)
    return entries


READERS = {
    "scout-api": _scout,
    "features-service": _features,
    "gitea": _gitea,
    "kinto": _kinto,
    "jupyterhub": _jupyterhub,
    "labelstudio": _label_studio,
}
