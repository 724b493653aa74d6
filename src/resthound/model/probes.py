"""How one service's code coverage is read. The fields are the keys of `coverage:` and of `--probe`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class ProbeSettings:
    probe: str  # its kind
    address: str | None = None  # HOST:PORT of JaCoCo's agent
    classes: tuple[str, ...] = ()  # folders and jars of the very class files that run
    cli: str | None = None  # JaCoCo's command-line jar
    agent: str | None = None  # JaCoCo's agent jar, to add to a service that we start
    port: int | None = None  # of JaCoCo's agent in an image that does not heed JACOCO_PORT
    source: tuple[str, ...] = ()  # the packages or folders that count
    path: str | None = None  # where the service leaves its data, or the command its report
    command: tuple[str, ...] = ()  # makes a report
