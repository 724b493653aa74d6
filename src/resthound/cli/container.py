"""The image's entry point: the `resthound` command, or with no arguments a tool of another benchmark.

Those are RESTberus, RESTgym and the Web Fuzzing Evaluations, and their variables tell which it is.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from resthound.model.errors import UsageError

_COMMAND = (sys.executable, "-P", "-m", "resthound")
_PAUSE = 5.0  # before another try, since RESTgym starts a tool without waiting for the API
_NO_API_YET = 502  # from the proxy that the Web Fuzzing Evaluations put in front


def is_restgym(env: Mapping[str, str]) -> bool:
    return bool(env.get("API") and env.get("PORT"))


def is_evaluation(env: Mapping[str, str]) -> bool:
    return bool(env.get("SCHEMA_FILE_PATH"))


def entry_arguments(env: Mapping[str, str], out: Path) -> list[str]:
    """Of `resthound`. Each benchmark gives a tool a copy of the system to itself, so nothing there needs protecting."""
    if is_evaluation(env):
        spec = env["SCHEMA_FILE_PATH"]
        url, seconds = f"http://{_address(env)}{_base_path(spec)}", _number(env, "TIME_SECONDS", 600)
    elif is_restgym(env):
        spec, url = f"/specifications/{env['API']}-openapi.json", f"http://{_address(env)}"
        seconds = 60 * _number(env, "TIME_BUDGET", 60)
    else:
        spec, url = env.get("SPEC_PATH") or "/app/spec.json", env["TARGET_URL"]
        seconds = _number(env, "TIME_BUDGET_SECONDS", 3600)
    optional = {"seed": env.get("RANDOM_SEED"), "budget": env.get("REQUEST_BUDGET")}
    flags = {"url": url, "time": f"{seconds:f}s", "out": out} | {
        flag: value for flag, value in optional.items() if value
    }
    return ["test", spec, *(f"--{flag}={value}" for flag, value in flags.items()), "--force", "--no-protect-existing"]


def _address(env: Mapping[str, str]) -> str:
    port = env.get("PORT", "")
    if not (port.isdecimal() and 0 < int(port) < 1 << 16):
        raise UsageError(f"PORT must be a port, not {port!r}")
    return f"{env.get('HOST') or 'localhost'}:{port}"


def _base_path(spec: str) -> str:
    from resthound.jobs.specs import open_spec  # as the `resthound` command, this module must load nothing

    return next(iter(open_spec(spec)[0].base_paths), "")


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


def _evaluate(env: Mapping[str, str]) -> int:
    """Tests once, and leaves the report that the evaluation collects. The recording is too large to leave."""
    deadline = time.monotonic() + _number(env, "TIME_SECONDS", 600)
    report = _writable(Path(env.get("OUTPUT_FOLDER") or ".")) / "report.json"
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "test.rec")
        words, extra = [*entry_arguments(env, out), *_auth_flags(env, Path(scratch))], _extra_words(env)
        while not _answers(_address(env)):
            if time.monotonic() > deadline:
                raise UsageError(f"no API answered at {_address(env)} within TIME_SECONDS")
            time.sleep(1)
        code = subprocess.call([*_COMMAND, *words, f"--time={max(1, deadline - time.monotonic()):f}s", *extra])
        if not out.exists():
            return code
        failed = subprocess.call([*_COMMAND, "report", str(out), "--format=wfc", f"--output={report}"])
        return failed if code in (0, 1) else code


def _writable(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        hint = "Docker makes a mounted folder as root, so run the image as root too"
        raise UsageError(f"OUTPUT_FOLDER {folder}: {error.strerror}", hint=hint) from None
    return folder


def _auth_flags(env: Mapping[str, str], scratch: Path) -> list[str]:
    from resthound.documents import read_document
    from resthound.net.wfc import with_login_server

    file, server = env.get("AUTH_FILE_PATH"), env.get("AUTH_EXTERNAL_OVERRIDE")
    if not (file and server):
        return [f"--auth={file}"] if file else []
    moved = scratch / "auth.json"
    moved.write_text(json.dumps(with_login_server(read_document(Path(file), as_written=True), server)))
    return [f"--auth={moved}"]


def _extra_words(env: Mapping[str, str]) -> list[str]:
    try:
        return shlex.split(env.get("EXTRA_CONFIGS", ""))
    except ValueError as error:
        raise UsageError(f"EXTRA_CONFIGS: {str(error).lower()}") from None


def _answers(address: str) -> bool:
    try:
        with closing(HTTPConnection(address, timeout=_PAUSE)) as connection:
            connection.request("GET", "/")
            return connection.getresponse().status != _NO_API_YET
    except (OSError, HTTPException):
        return False


def main() -> None:
    env = dict(os.environ)
    if sys.argv[1:] or not (is_evaluation(env) or is_restgym(env) or env.get("TARGET_URL")):
        os.execv(sys.executable, [*_COMMAND, *sys.argv[1:]])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # a container's first process has no default for it
    try:
        sys.exit(_evaluate(env) if is_evaluation(env) else _enter(env))
    except UsageError as error:
        print(f"resthound: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
