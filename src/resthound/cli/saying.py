"""Lines of progress, which may hold the text of users and servers."""

import typer

from resthound.model.text import one_line


def say(text: str) -> None:
    typer.echo(one_line(text, 5000))


def say_aside(text: str) -> None:
    typer.echo(one_line(text, 5000), err=True)
