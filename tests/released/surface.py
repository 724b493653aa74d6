"""Lists what a program written against Resthound can rely on: a line for each thing, with its facts.

surface-0.1.0.txt is this module's output under that release. It never changes.
"""

import contextlib
import dataclasses
import enum
import importlib
import inspect
import io
import json
import pkgutil
import re
import shutil
import tempfile
from functools import cache
from itertools import groupby
from pathlib import Path
from unittest.mock import MagicMock

import typer

import resthound
from resthound.cli.main import build_app, run
from tests.support.reports import PETS, pets_recording

FUNCTIONS = (
    *("testing.run_tests", "replaying.replay", "inspecting.inspect_spec", "recording.record"),
    *("importing.import_traffic", "analysis.analyse", "analysis.analysis_settings", "analysis.write_baseline"),
    *("coverage.measure_coverage", "coverage.compare_coverage", "reporting.write_report", "demo.run_demo"),
    *("bench.run_experiment", "bench.check_experiment", "bench.catalogue", "comparing.compare_experiments"),
    *("pairs.sample", "pairs.score", "judging.judge"),
)
_EXPERIMENT = Path(__file__).parents[1] / "lab/study/experiment-format-1"
_JSON_COMMANDS = (
    *("faults pets.rec --json", "coverage pets.rec --json", "inspect pets.json --json", "bench list --json"),
    *("coverage pets.rec --compare pets.rec --scope /pets --json", "report pets.rec --format json"),
    *("report experiment --format json", "bench compare experiment experiment --json"),
)


@cache
def _modules():
    """Agents and scripts that run in other processes are left out, since importing one starts it."""
    names = (each.name for each in pkgutil.walk_packages(resthound.__path__, "resthound."))
    return [importlib.import_module(name) for name in names if not re.search("__main__|agents\\.|keeper|site", name)]


@cache
def _classes_named(name):
    found = (vars(module).get(name) for module in _modules())
    return list(dict.fromkeys(it for it in found if inspect.isclass(it) and it.__module__.startswith("resthound.")))


def resolve(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def facts_of(thing):
    """What a caller can use of a function or a class."""
    if inspect.isclass(thing) and issubclass(thing, enum.Enum):
        return [f"member {member.name}={member.value!r}" for member in thing]
    facts = [] if getattr(thing, "_is_protocol", False) else list(_arguments(thing, "call"))
    if inspect.isclass(thing):
        fields = {each.name for each in dataclasses.fields(thing)} if dataclasses.is_dataclass(thing) else set()
        for name in sorted(fields | {name for name in vars(thing) if name[0] != "_"} | _inherited(thing)):
            facts.append(f"has {name}")
            if inspect.isroutine(method := getattr(thing, name, None)) and callable(method) and name not in fields:
                facts += _arguments(method, name)
    return facts


def _inherited(kind):
    ours = (base for base in kind.__mro__[1:] if base.__module__.startswith("resthound."))
    return {name for base in ours for name in vars(base) if name[0] != "_"}


def _arguments(function, label):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return
    for position, each in enumerate(parameters):
        yield f"{label} takes {each.name}"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{label} takes {each.name} at {position}"
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{label} needs {each.name}"
        elif type(each.default) in (bool, int, float, str, type(None)) or each.default == ():
            yield f"{label} defaults {each.name} to {each.default!r}"
        else:
            yield f"{label} defaults {each.name}"


def _mentioned(thing):
    functions = [each for name, each in vars(thing).items() if name[0] != "_"] if inspect.isclass(thing) else []
    hints = [getattr(getattr(each, "fget", each), "__annotations__", {}) for each in (thing, *functions)]
    for module, name in re.findall(r"([\w.]*?)\.?\b([A-Z]\w+)", str(hints)):
        named = _classes_named(name)
        yield from [each for each in named if each.__module__ == module] if module else named[:1]


def python_surface():
    """The documented functions and types, and every value type that their annotations lead to."""
    public = {f"resthound.jobs.{name}": resolve(f"resthound.jobs.{name}") for name in FUNCTIONS}
    for path in ("resthound.store.reader.Recording", "resthound.jobs.analysis.AnalysisSettings"):
        public[path] = resolve(path)
    for module in (each for each in _modules() if each.__name__.startswith("resthound.model.")):
        for name, each in vars(module).items():
            if name[0] != "_" and inspect.isclass(each) and each.__module__ == module.__name__:
                public[f"{module.__name__}.{name}"] = each
    waiting = list(public.values())
    for thing in waiting:
        for kind in _mentioned(thing):
            if kind not in waiting and (dataclasses.is_dataclass(kind) or issubclass(kind, enum.Enum)):
                waiting.append(kind)
                public[f"{kind.__module__}.{kind.__name__}"] = kind
    return [f"python {name}: {fact}" for name, thing in sorted(public.items()) for fact in ["exists", *facts_of(thing)]]


def flag_surface(command=None, path="resthound"):
    command = command or typer.main.get_command(build_app())
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    lines = [f"flag {path}: argument {position} is {each.name}" for position, each in enumerate(arguments)]
    for each in command.params:
        takes = "nothing" if getattr(each, "is_flag", False) else "many" if each.multiple else "one"
        names = () if each in arguments else (*each.opts, *each.secondary_opts)
        lines += [f"flag {path}: {name} takes {takes}" for name in names]
        lines += [f"flag {path}: {each.opts[0]} reads {each.envvar}"] * bool(each.envvar)
        lines += [f"flag {path}: {each.opts[0]} is optional"] * (not each.required)
    for name, inner in getattr(command, "commands", {}).items():
        lines += flag_surface(inner, f"{path} {name}")
    return lines


def json_surface():
    lines = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        pets_recording(Path("pets.rec"))
        Path("pets.json").write_text(PETS)
        shutil.copytree(_EXPERIMENT, "experiment")
        for command in _JSON_COMMANDS:
            with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())) as out:
                assert run(build_app(), command.split()) == 0, command
            keys = set(_keys(json.loads(out.buffer.getvalue()), ""))
            lines += [f"json {command}: {key}" for key in sorted(keys)]
    return lines


def _keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            is_name = re.fullmatch(r"[a-zA-Z_]\w*", key) and not re.fullmatch("[0-9a-f]{8,}", key)
            yield (inner := f"{path}.{key if is_name else '*'}")
            yield from _keys(item, inner)


def route_surface():
    from resthound.lab.server.app import make_app

    document, lines = make_app(MagicMock(), b"").openapi(), []
    for path, item in document["paths"].items():
        for method, operation in item.items():
            route = f"route {method.upper()} {path}"
            lines += [f"{route}: takes {each['name']}" for each in operation.get("parameters", ())]
            lines += [f"{route}: answers {status}" for status in operation["responses"]]
    for name, schema in document["components"]["schemas"].items():
        lines += [f"route {name}: has {key}" for key in schema.get("properties", ())]
    return lines


if __name__ == "__main__":
    lines = python_surface() + flag_surface() + json_surface() + route_surface()
    for thing, facts in groupby((line.partition(": ") for line in lines), lambda parts: parts[0]):
        print(f"{thing}: {'; '.join(parts[2] for parts in facts)}")
