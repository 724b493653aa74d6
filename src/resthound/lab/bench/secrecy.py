"""Keeps an experiment's credentials out of its folder: out of the stored plan, the logs and the reasons."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

from resthound.model.errors import UsageError
from resthound.model.experiment import Experiment, Program, System, Tool
from resthound.model.probes import ProbeSettings
from resthound.model.secret_names import is_secret_variable
from resthound.model.variables import expand
from resthound.store.redaction import MASK, Redactor

_P = TypeVar("_P", bound=Program)

# Keys of `auth` under which everything is secret, whatever it is called.
_SECRET_SECTION = re.compile(r"headers|query|cookies|keys|value|payload_?raw", re.IGNORECASE)
_NAMED = re.compile(r"""([\w-]+)["']?\s*[:=]\s*(?:"([^"]+)"|'([^']+)'|((?:\w+ )?[^\s"'&]+))""")
_SCHEME = re.compile(r"^(basic|bearer|token) +", re.IGNORECASE)


def redactor_for(tools: Iterable[Tool], systems: Iterable[System]) -> Redactor:
    programs: list[Program] = list(tools)
    written: list[str] = []
    for system in systems:
        programs += [Program(env=system.env), system.setup or Program(), *system.services.values()]
        programs += [Program(command=probe.command) for probe in system.probes().values()]
        written += _in_auth([system.auth, system.values], secret=False)
    for program in programs:
        written += _in_program(program)
    return Redactor(secrets=[form for text in written for form in _forms(text)])


def public(experiment: Experiment) -> Experiment:
    """The experiment as it may be stored. A renewed credential leaves it the same, so that it can still resume."""
    return replace(
        experiment,
        tools=tuple(_public_program(tool, redactor_for([tool], [])) for tool in experiment.tools),
        systems=tuple(_public_system(system, redactor_for([], [system])) for system in experiment.systems),
    )


def _public_system(system: System, redactor: Redactor) -> System:
    return replace(
        system,
        auth=None if system.auth is None else MASK,
        spec=redactor.text(system.spec),
        env=_public_program(Program(env=system.env), redactor).env,
        values=_public_values(system.values, redactor),
        setup=system.setup and _public_program(system.setup, redactor),
        services={
            name: replace(
                _public_program(each, redactor), coverage=each.coverage and _public_probe(each.coverage, redactor)
            )
            for name, each in system.services.items()
        },
        coverage={name: _public_probe(probe, redactor) for name, probe in system.coverage.items()},
    )


def _public_values(data: Any, redactor: Redactor) -> Any:
    if isinstance(data, dict):
        return {
            key: MASK if is_secret_variable(key) else _public_values(value, redactor) for key, value in data.items()
        }
    if isinstance(data, list):
        return [_public_values(item, redactor) for item in data]
    return redactor.text(data) if isinstance(data, str) else data


def _public_probe(probe: ProbeSettings, redactor: Redactor) -> ProbeSettings:
    return replace(probe, command=_public_program(Program(command=probe.command), redactor).command)


def _public_program(program: _P, redactor: Redactor) -> _P:
    def masked(word: str) -> str:
        for secret in _in_text(word):
            word = word.replace(secret, MASK)
        return redactor.text(word)

    words = pairwise(("", *program.command))
    return replace(
        program,
        command=tuple(MASK if _is_secret_flag(flag) else masked(word) for flag, word in words),
        env={name: MASK if is_secret_variable(name) else masked(value) for name, value in program.env.items()},
        pip=tuple(map(redactor.text, program.pip)),
    )


def _is_secret_flag(word: str) -> bool:
    return word.startswith("--") and "=" not in word and is_secret_variable(word)


def _in_program(program: Program) -> Iterator[str]:
    yield from (value for name, value in program.env.items() if is_secret_variable(name))
    yield from (word for flag, word in pairwise(program.command) if _is_secret_flag(flag))
    for text in (*program.command, *program.env.values()):
        yield from _in_text(text)
        yield from (found[0] for found in re.finditer(r"\$\{(\w+)\}", text) if is_secret_variable(found[1]))


def _in_text(text: str) -> Iterator[str]:
    """Values named as secrets, as in `--password=x` or `--header=Authorization: Bearer x`."""
    for start in re.finditer(r"(?<![\w-])[\w-]", text):
        if (found := _NAMED.match(text, start.start())) and is_secret_variable(found[1]):
            yield found[2] or found[3] or found[4]


def _in_auth(data: Any, *, secret: bool) -> Iterator[str]:
    if isinstance(data, dict):
        for key, value in data.items():
            hidden = key != "auth" and bool(is_secret_variable(key) or _SECRET_SECTION.search(key))
            if key.lower() not in ("name", "content-type", "accept"):
                yield from _in_auth(value, secret=secret or hidden)
    elif isinstance(data, list):
        for item in data:
            yield from _in_auth(item, secret=secret)
    elif isinstance(data, str | int):
        yield from _in_text(str(data))
        if secret:
            yield str(data)


def _forms(text: str) -> list[str]:
    """A credential may also show without its scheme, its header's name or its user, or encoded for Basic."""
    with suppress(UsageError):
        text = expand(text, {}, "")
    if text.startswith(("/", "http://", "https://")):
        return []
    forms = [_SCHEME.sub("", text)]
    if ":" in text:
        forms += [_SCHEME.sub("", text.partition(":")[2].strip()), b64encode(text.encode(errors="replace")).decode()]
    return forms
