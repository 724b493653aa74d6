"""Scores a run against the flaws of the demo shop. docs/shop.md has the method.

python -m studies.shop_flaws score faults.json
python -m studies.shop_flaws run OUT [--mended] [--traced] [--inject] [-- FLAGS OF resthound test]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from resthound_shop.flaws import FLAWS
from resthound_shop.planted import FAULTS
from resthound_shop.topology import CALLS
from tests.support.servers import free_port
from tests.support.shop import AUTH_FILE, running_shop

RESTHOUND = Path(sys.executable).with_name("resthound")
NEEDS = ("requests", "spans", "injection")
CHECKS = {flaw.check for flaw in FLAWS}


def shows(fault, flaw):
    return fault["check"] == flaw.check and flaw.operation in fault["operations"]


def judged(fault):
    """Planted crashes and handled failures are masked errors too, so of that check only dead jobs count."""
    return fault["check"] in CHECKS and (fault["check"] != "masked_error" or fault.get("kind") == "job")


def score(faults, *, mended=False):
    """The flaws found, found in the right service and missed, by what they need; and the faults that match none."""
    flaws = () if mended else FLAWS
    result = {need: {"found": [], "in_right_service": [], "missed": []} for need in NEEDS}
    for flaw in flaws:
        services = [fault["service"] for fault in faults if shows(fault, flaw)]
        result[flaw.needs]["found" if services else "missed"].append(flaw.name)
        if flaw.service in services:
            result[flaw.needs]["in_right_service"].append(flaw.name)
    result["unmatched"] = [
        {key: fault[key] for key in ("id", "check", "operations", "title")}
        for fault in faults
        if judged(fault) and not any(shows(fault, flaw) for flaw in flaws)
    ]
    return result


def run(out, flags, *, mended, traced, inject):
    """Tests a fresh shop as both users. Gives the faults, and how many planted crashes were provoked."""
    out.mkdir(parents=True, exist_ok=True)
    port = free_port() if traced or inject else None
    options = {
        "otlp_endpoint": port and f"http://127.0.0.1:{port}",
        "flaws": "mended" if mended else "present",
        "proxied": [name for name in CALLS if name != "gateway"] if inject else (),
    }
    with tempfile.TemporaryDirectory() as folder, running_shop(folder, **options) as shop:
        command = [RESTHOUND, "test", shop.spec_url, "--url", shop.url, "--auth", AUTH_FILE, "--out", out / "run.rec"]
        command += ["--budget", "5000", *(["--otlp-port", str(port)] if port else []), *shop.inject_flags, *flags]
        if subprocess.run(command, stdout=sys.stderr).returncode not in (0, 1):
            sys.exit("resthound test did not finish")
        crashes = {line["fault"] for line in shop.planted()} & {fault.name for fault in FAULTS}
    listed = subprocess.run([RESTHOUND, "faults", out / "run.rec", "--json"], stdout=subprocess.PIPE).stdout
    (out / "faults.json").write_bytes(listed)
    return json.loads(listed)["faults"], len(crashes)


def describe(result):
    for need in NEEDS:
        found, placed, missed = result[need].values()
        if found or missed:
            yield f"{need}: {len(found)} of {len(found) + len(missed)} found, {len(placed)} in the right service"
            yield from (f"  missed {name}" for name in missed)
    yield f"faults that match no flaw: {len(result['unmatched'])}"
    for fault in result["unmatched"]:
        yield f"  {fault['id']} {fault['check']} {', '.join(fault['operations'])}: {fault['title']}"
    if "crashes" in result:
        yield f"planted crashes provoked: {result['crashes']} of {len(FAULTS)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("score", "run"))
    parser.add_argument("path", type=Path, help="the output of `resthound faults --json`, or the folder for a run")
    parser.add_argument(
        "--mended", action="store_true", help="the shop has no flaws, so every finding is a false alarm"
    )
    parser.add_argument("--traced", action="store_true", help="send the services' spans to the tester")
    parser.add_argument("--inject", action="store_true", help="also let the tester fail the calls between services")
    parser.add_argument("--json", action="store_true")
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    given = parser.parse_args(words[:end])
    if given.action == "score":
        result = score(json.loads(given.path.read_bytes())["faults"], mended=given.mended)
    else:
        faults, crashes = run(
            given.path, words[end + 1 :], mended=given.mended, traced=given.traced, inject=given.inject
        )
        result = score(faults, mended=given.mended) | {"crashes": crashes}
    print(json.dumps(result) if given.json else "\n".join(describe(result)))


if __name__ == "__main__":
    main()
