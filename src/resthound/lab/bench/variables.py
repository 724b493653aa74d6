"""`${NAME}` in what an experiment says of a program."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from resthound.model.experiment import Program
from resthound.model.variables import expand, expand_all


def given(program: Program, variables: Mapping[str, str], place: str) -> Program:
    """The program with these variables in its environment. Its own `env` may use them, and overrides them."""
    env = {**variables, **expand_all(program.env, variables, place)}
    return replace(
        program,
        command=tuple(expand(word, env, place) for word in program.command),
        image=program.image and expand(program.image, env, place),
        env=env,
        cwd=program.cwd and expand(program.cwd, env, place),
        needs=tuple(expand(word, env, place) for word in program.needs),
    )


def stem_of(service: str) -> str:
    """How the variables that hold the service's address begin."""
    return re.sub(r"\W", "_", service).upper()


def literal(path: Path) -> str:
    """A path as an entry must write it, to be the same after expansion and from any folder."""
    return str(path.absolute()).replace("${", "$${")
