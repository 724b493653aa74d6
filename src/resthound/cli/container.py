"""The image's entry point: the `resthound` command, or with no arguments a tool of RESTberus or RESTgym."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from resthound.model.errors import UsageError

_COMMAND = (sys.executable, "-P", "-m", "resthound")
_PAUSE = 5.0  # before another try, since RESTgym starts a tool without waiting for the API


def is_restgym(env: Mapping[str, str]) -> bool:
    return bool(env.get("API") and env.get("PORT"))


def entry_arguments(env: Mapping[str, str], out: Path) -> list[str]:
    """Of `resthound`. Both benchmarks give a tool a copy of the system to itself, so nothing there needs protecting."""
    if is_restgym(env):
        spec = f"/specifications/{env['API']}-openapi.json"
        url = f"http://{env.get('HOST') or 'localhost'}:{env['PORT']}"
        seconds = 60 * _number(env, "TIME_BUDGET", 60)
    else:
        spec, url = env.get("SPEC_PATH") or "/app/spec.json", env["TARGET_URL"]
        seconds = _number(env, "TIME_BUDGET_SECONDS", 3600)
    optional = {"seed": env.get("RANDOM_SEED"), "budget": env.get("REQUEST_BUDGET")}
    flags = {"url": url, "time": f"{seconds:f}s", "out": out} | {
        flag: value for flag, value in optional.items() if value
    }
    return ["test", spec, *(f"--{flag}={value}" for flag, value in flags.items()), "--force", "--no-protect-existing"]


def _number(env: Mapping[str, str], name: str, default: float) -> float:
    try:
        return float(env.get(name) or default)
    except ValueError:
        raise UsageError(f"{name} must be a number, not {env[name]!r}") from None


def _enter(env: dict[str, str]) -> int:
    """RESTgym voids a run whose tool has exited, so there it tests again, with a new seed, until it is stopped."""
    with tempfile.TemporaryDirectory(dir=env.get("WORK_DIR")) as scratch:
        while True:
            code = subprocess.call([*_COMMAND, *entry_arguments(env, Path(scratch, "test.rec"))], cwd=scratch)
            finished = code in (0, 1)  # 1: it found faults
            if not is_restgym(env):
                return 0 if finished else code
            env.pop("RANDOM_SEED", None)
            time.sleep(0 if finished else _PAUSE)


def main() -> None:
    env = dict(os.environ)
    if sys.argv[1:] or not (is_restgym(env) or env.get("TARGET_URL")):
        os.execv(sys.executable, [*_COMMAND, *sys.argv[1:]])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # a container's first process has no default for it
    try:
        sys.exit(_enter(env))
    except UsageError as error:
        print(f"resthound: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
