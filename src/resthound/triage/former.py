"""A failure as the first release saw it. Its baselines hold only ids, which must be found again.

Each function hides what that release could not read, so that today's code arrives at its cause.
"""

import re
from dataclasses import replace

from resthound.model.http import Exchange
from resthound.model.trees import Tree, panicked
from resthound.triage.attribution import HUNG_UP, UNREACHABLE, Blame
from resthound.triage.fingerprints import StackReader
from resthound.triage.stacks import TOMCAT_7_CAUSE, Frame, Owner, Stack, parse_stack

_NEWER_FORMS = re.compile(rf"{TOMCAT_7_CAUSE}|\.rb:|\.php|\.go:\d+ \(0x|io\.dropwizard\.|long for column|: null\b")
_BARE_GO_FRAME = re.compile(r"(?m)(\.go:\d+ \(0x\w+\))\s*\n(?=\s*(\S+)\.go:)")
_AS_FUNCTION = ".go\0"  # hides from the reader that what stands for a function is a file
_NEWER_LANGUAGES = (".rb", ".php")


def former_tree(tree: Tree) -> Tree:
    """Behind the first service, a panic was no failure."""
    ids = {span.span_id for span in tree.spans}
    hidden = [span for span in tree.spans if span.parent_id in ids and panicked(span)]
    return Tree([replace(span, exceptions=()) if span in hidden else span for span in tree.spans]) if hidden else tree


def former_blame(blamed: Blame) -> Blame:
    return replace(blamed, endpoint="", symptom=UNREACHABLE) if blamed.symptom == HUNG_UP else blamed


def former_reader(exchange: Exchange, blamed: Blame) -> StackReader:
    texts = (exchange.response.text if exchange.response else "", blamed.thrown.stack if blamed.thrown else "")
    return _read_stack if any(map(_NEWER_FORMS.search, texts)) else parse_stack


def _read_stack(text: str) -> Stack | None:
    """Tomcat 7's root cause was not seen, and where Go lists only files, the next one was taken for the function.

    Dropwizard's frames counted as the application's, and a column that is quoted with its type as data.
    Logback's `null` counted as a message.
    """
    text = _BARE_GO_FRAME.sub(lambda found: f"{found[1]}\n{found[2]}{_AS_FUNCTION}\n", text)
    stack = parse_stack(re.sub(rf"(?m)^\s*{TOMCAT_7_CAUSE}\s*$", "", text))
    if stack is None or any(frame.file.endswith(_NEWER_LANGUAGES) for frame in stack.frames):
        return None
    frames = (replace(frame, function=frame.function.replace(_AS_FUNCTION, ".go")) for frame in stack.frames)
    frames = (replace(frame, owner=Owner.APPLICATION) if _was_own(frame) else frame for frame in frames)
    return replace(
        stack, frames=tuple(frames), message=re.sub(r'(?<=column ")(?=\w+ )|(?<=^null)$', " ", stack.message)
    )


def _was_own(frame: Frame) -> bool:
    return frame.function.startswith("io.dropwizard.")
