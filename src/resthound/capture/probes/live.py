"""Code coverage of services that are already running, for `test`, `replay` and `record`."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from resthound.capture.probes.agents import AGENTS, agent_source
from resthound.capture.probes.kinds import check_machine, check_settings, open_probe
from resthound.capture.probes.sampler import SETTLE_SECONDS, Sampler
from resthound.files import replace_file
from resthound.model.errors import UsageError, nearest
from resthound.model.probes import ProbeSettings
from resthound.store.writer import RecordingWriter

_FIRST_SECONDS = 3.0  # a service that has just started may not have saved yet


@asynccontextmanager
async def opened(probes: Mapping[str, ProbeSettings]) -> AsyncIterator[Sampler]:
    """Takes the first samples, so that a probe that does not work is refused before there is a recording."""
    for service, settings in probes.items():
        check_settings(settings, f"the probe of {service}", started_by_us=False)
        check_machine(settings, Path.cwd(), f"the probe of {service}")
    with ExitStack() as held:
        sampler = Sampler([held.enter_context(open_probe(*each, Path.cwd())) for each in probes.items()])
        deadline = time.monotonic() + _FIRST_SECONDS
        while why := await asyncio.to_thread(sampler.obstacle):
            if time.monotonic() > deadline:
                raise UsageError(f"cannot read the code coverage of {why}")
            await asyncio.sleep(0.5)
        yield sampler


@asynccontextmanager
async def sampling(
    sampler: Sampler, writer: RecordingWriter, say: Callable[[str], None] = lambda _: None
) -> AsyncIterator[None]:
    with ExitStack() as running:
        running.enter_context(sampler.running(writer.add_code_sample))
        yield
        await asyncio.to_thread(running.close)
    await asyncio.sleep(SETTLE_SECONDS)
    if gaps := [f"{gap[0].upper()}{gap[1:]}." for gap in await asyncio.to_thread(sampler.finish)]:
        writer.add_notes(gaps)
        for gap in gaps:
            say(gap)


def write_agent(runtime: str, folder: Path) -> Path:
    """Never replaces a file that differs, which may be the user's own."""
    if runtime not in AGENTS:
        raise UsageError(f"there is no agent for {runtime!r}", hint=nearest(runtime, AGENTS))
    path, source = folder / AGENTS[runtime], agent_source(runtime)
    try:
        if path.exists() and path.read_bytes() != source:
            raise UsageError(f"{path} exists", hint="remove it, or choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        replace_file(path, source)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return path
