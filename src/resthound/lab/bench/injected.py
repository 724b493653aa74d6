"""Copies what a tool injected from its own recordings into the run's, so that the run is judged as `test` would."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from resthound.model.errors import UsageError
from resthound.model.steps import Step
from resthound.store.annotating import add_steps
from resthound.store.reader import Recording
from resthound.store.writer import RecordingWriter


def add_injections(path: Path, own_recordings: Iterable[Path]) -> None:
    """A request that the tool did not live to record may have had a failure injected, so it shows no fault."""
    if not path.is_file():
        return
    with Recording(path) as recording:
        by_trace = {exchange.trace_id: exchange.id for exchange in recording.exchanges()}
    unexplained, steps = set(by_trace.values()), dict[int, Step]()
    with RecordingWriter.appending(path) as writer:
        for own_path in own_recordings:
            with suppress(UsageError), Recording(own_path) as own:  # it may have been killed as it made the file
                ids = {each.id: by_trace[each.trace_id] for each in own.exchanges() if each.trace_id in by_trace}
                for failure in own.injected():
                    if failure.exchange in ids:
                        writer.add_injected(replace(failure, exchange=ids[failure.exchange]))
                writer.add_crashes((), [ids[number] for number in own.casualties() if number in ids])
                steps |= _experiment_steps(own, ids)
                unexplained -= set(ids.values())
        writer.add_crashes((), sorted(unexplained))
    add_steps(path, steps)


def _experiment_steps(own: Recording, ids: Mapping[int, int]) -> dict[int, Step]:
    """Of the whole experiments in which it injected, and of what they build on. Its other steps would give it
    checks that no rival's traffic gets."""
    injected = {number for number, step in own.steps() if step.injection}
    experiments = [each for each in own.experiments().values() if injected & set(each) and set(each) <= ids.keys()]
    experiment_of = {number: ids[each[0]] for each in experiments for number in each}
    wanted, steps = [*experiment_of, *injected], dict[int, Step]()
    for number in wanted:  # grows as it is read
        if number not in ids or ids[number] in steps or (step := own.step(number)) is None:
            continue
        wanted += [*step.after, *(ref.exchange for ref in step.refs.values())]
        steps[ids[number]] = replace(
            step,
            refs={at: replace(ref, exchange=ids[ref.exchange]) for at, ref in step.refs.items() if ref.exchange in ids},
            after=tuple(ids[each] for each in step.after if each in ids),
            part=step.part and replace(step.part, experiment=experiment_of[number])
            if number in experiment_of
            else None,
            batch=None,
        )
    return steps
