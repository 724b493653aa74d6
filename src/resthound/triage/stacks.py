"""Reads the stack traces of Java, Python, Node, Go, .NET, Ruby, PHP and Rust out of any text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

_LONGEST_LINE = 20_000  # a message may quote a long value
_LONGEST_FRAME = 1000


class Owner(IntEnum):
    FRAMEWORK = 0
    PACKAGE = 1  # installed, yet no framework that we know: the application itself may be one
    APPLICATION = 2


@dataclass(frozen=True, slots=True)
class Frame:
    function: str
    file: str = ""  # without its folder, which differs between deployments
    line: int = 0
    source: str = ""
    owner: Owner = Owner.APPLICATION

    def __str__(self) -> str:
        return f"{self.function} ({self.file})" if self.file else self.function


@dataclass(frozen=True, slots=True)
class Stack:
    type: str  # of the root cause, as is the message
    message: str
    frames: tuple[Frame, ...]  # innermost first


@dataclass(slots=True)
class _Section:
    """One exception of a chain."""

    type: str = ""
    message: str = ""
    frames: list[Frame] = field(default_factory=list)


EXCEPTION_NAME = re.compile(r"(?<![\w.$])(?:[\w$]+\.)*(?:[A-Z][\w$]*)?(?:Exception|Error|Throwable)(?:\$\w+)?(?!\w)")
_HEADING = re.compile(r"([A-Za-z_][\w.$<>]*)(?: \[\w+\]| \(\w+\))?(?::\s*(.*))?$")
_DJANGO_HEADING = re.compile(r"Exception Type: \s*(\S+)")  # on its debug page

TOMCAT_7_CAUSE = "root cause"  # Tomcat's error page has it in capitals from 8.5 on

_PYTHON_FRAME = re.compile(r'File "([^"]+)", line (\d{1,9}), in (\S+)')
_JAVA_FRAME = re.compile(r"(?:at )?(?:[\w.@-]*/){0,2}([\w$]+\.[\w$.<>/-]+)\(([\w$ .<>]+?)(?::(\d+))?\)(?: ~?\[.*)?$")
_NODE_FRAME = re.compile(r"at (?:async )?(?:(.+?) \()?([^()]+?):(\d+):\d+\)?(?: \{)?$")
_DOTNET_FRAME = re.compile(r"at ([^\s(]+)\([^()]*\)\S*(?: in (.+):line (\d+))?$")
_GO_FILE = re.compile(r"(\S+\.go):(\d{1,9})(?: \+0x\w+| \(0x\w+\))?$")
_GO_PANIC = re.compile(r"(?i)panic(?: serving \S+| recovered)?:\s*(.+)")
_RUST_PANIC = re.compile(r"thread '.*? panicked at (?:'(.*)', )?(\S+\.rs):(\d{1,9}):\d+")  # quoted before Rust 1.73
_RUBY_FRAME = re.compile(r"(?:from )?(?:([\w-]+) \([\d.]+\) )?([^\s:]+\.rb):(\d{1,9}):in [`']([^']+)'(?:: (.*))?$")
_RUBY_TYPE = r"(?P<type>(?:[A-Z]\w*::)*[A-Z]\w*)"
# As Ruby and its Logger, Sinatra, Rails, and Rack or Puma write it.
_RUBY_HEADINGS = (
    re.compile(rf"(?:.*? -- \S*: )?(?P<message>.*) \({_RUBY_TYPE}\)$"),
    re.compile(rf".*? - {_RUBY_TYPE} - (?P<message>.*?):?$"),
    re.compile(rf"(?:.*? )??{_RUBY_TYPE} \((?P<message>.*)\):$"),
    re.compile(rf"(?:.*?#<)?{_RUBY_TYPE}: (?P<message>.*?)>?$"),
)
_PHP_FRAME = re.compile(r"#\d+ (?:(.+?\.php)\((\d{1,9})\)|\[internal function\]|\{main\})(?:: ?([^(]*))?")
_PHP_HEADINGS = (
    re.compile(r"([\w\\]+)\(code: \w+\): (.*) at (\S+\.php):(\d{1,9})\)"),  # Monolog's
    re.compile(r"(?:^|\] |Uncaught |Next |message: )([A-Z][\w\\]*)(?:: (.*))? in (\S+\.php):(\d{1,9})$"),
)
# Names that compilers and proxies make up, and number differently in each build.
_GENERATED = re.compile(r"\$\$.*?(?=\.)|(?<=\$)\d+|(?<=Proxy)\d+|(?<=Accessor)\d+|(?<=__)[\d_]+|(?<=\.func)[\d.]+")

_JAVA_FRAMEWORK = re.compile(
    r"(javax?|jakarta|jdk|sun|com\.sun|kotlinx?|scala|groovy|reactor|feign|okhttp3|akka|brave|ch\.qos|"
    r"org\.(springframework(?!\.samples)|apache|hibernate|eclipse|glassfish|jboss|h2|hsqldb|postgresql|sqlite|bson|"
    r"mariadb|aspectj|jooq|mybatis|json|yaml)|io\.(netty|dropwizard|undertow|micrometer|opentelemetry|grpc|vertx|quarkus|"
    r"micronaut|ktor|smallrye|jsonwebtoken|github\.resilience4j)|"
    r"com\.(fasterxml|google|mysql|mongodb|zaxxer|netflix))\."
)
_DOTNET_FRAMEWORK = re.compile(r"(System|Microsoft|Newtonsoft|Npgsql|Swashbuckle|Grpc|Polly|Dapper)\.|lambda_method")
_PYTHON_FRAMEWORK = re.compile(
    r"-packages/_?(starlette|fastapi|uvicorn|gunicorn|waitress|anyio|aiohttp|httpx|httpcore|requests|urllib3|django|"
    r"rest_framework|asgiref|flask|werkzeug|pyramid|webob|sqlalchemy|psycopg|asyncpg|pydantic|opentelemetry|grpc|yarl)"
)
_GO_FRAMEWORK = re.compile(r"(runtime|net|reflect|encoding|database|strconv|strings|bytes|sync|time|io|fmt|math)[./]")


@lru_cache(maxsize=64)
def parse_stack(text: str) -> Stack | None:
    """The root cause of the text's stack trace, or None if it holds none."""
    if not any(sign in text for sign in ('File "', ".go:", "at ", ".java:", ".rb:", ".php")):
        return None
    lines = [line[:_LONGEST_LINE].strip(" \t\xa0|") for line in text.splitlines()]
    for read in (_python, _go, _rust, _at_lines, _ruby, _php):
        sections = read(lines)
        if any(section.frames for section in sections):
            frames = tuple(frame for section in sections for frame in section.frames)
            root = next((section for section in sections if section.type), sections[0])
            return Stack(root.type, root.message, frames)
    return None


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _python(lines: list[str]) -> list[_Section]:
    chain: list[_Section] = []
    for section, caused in _python_sections(lines):
        if section.type.endswith("ExceptionGroup"):
            continue
        # An exception raised while another was handled is a new bug, unless it only passes the first one on.
        if not caused and not section.frames[0].source.startswith("raise"):
            chain.clear()
        chain.append(section)
    return chain


def _python_sections(lines: list[str]) -> Iterator[tuple[_Section, bool]]:
    """Each traceback, and whether the one before it is its declared cause."""
    section, caused, position = _Section(), False, 0
    while position < len(lines):
        line, following = lines[position], lines[position + 1] if position + 1 < len(lines) else ""
        position += 1
        if found := _PYTHON_FRAME.match(line):
            has_source = not _PYTHON_FRAME.match(following) and not _python_heading(following)
            position += has_source
            source = following if has_source else ""
            section.frames.insert(
                0, Frame(found[3], _file_name(found[1]), int(found[2]), source, _python_owner(found[1]))
            )
        elif "was the direct cause of" in line:
            caused = True
        elif section.frames and (heading := _python_heading(line)):
            section.type, section.message = heading
            if line.startswith("Exception Type:"):
                section.message = following.removeprefix("Exception Value:").strip()
            yield section, caused
            section, caused = _Section(), False
    if section.frames:
        yield section, caused


def _python_heading(line: str) -> tuple[str, str] | None:
    if found := _DJANGO_HEADING.match(line):
        return found[1], ""
    found = _HEADING.match(line)
    if found and (found[1].rpartition(".")[2].lstrip("_")[:1].isupper() or found[1].endswith(".error")):
        return found[1], found[2] or ""
    return None


def _python_owner(path: str) -> Owner:
    path = path.replace("\\", "/")
    if "-packages/" in path:
        return Owner.FRAMEWORK if _PYTHON_FRAMEWORK.search(path) else Owner.PACKAGE
    standard = path.startswith("<") or re.search(r"/lib(64)?/python\d|/Python\d+/Lib/", path)
    return Owner.FRAMEWORK if standard else Owner.APPLICATION


def _go(lines: list[str]) -> list[_Section]:
    section = _Section("panic")
    for position, line in enumerate(lines):
        if line.startswith("goroutine ") and section.frames:
            break
        if found := _GO_FILE.match(line):
            gin_style = line.endswith(")")  # the function follows its file, and its source follows it
            call = "".join(lines[position + 1 : position + 2]).partition(":")[0] if gin_style else lines[position - 1]
            function = _GENERATED.sub("", re.sub(r"\([^()]*\)$", "", call))
            if gin_style and call.endswith(".go"):  # without its sources at hand, it lists only files
                function = "panic" if found[1].endswith("/runtime/panic.go") else f"line {found[2]}"
            if function in ("panic", "gopanic", "runtime.gopanic"):
                section.frames.clear()  # those above it are the code that recovered
                continue
            foreign = _GO_FRAMEWORK.match(function) or re.search(r"@v\d|/vendor/|/local/go/|/src/runtime/", found[1])
            owner = Owner.FRAMEWORK if foreign else Owner.APPLICATION
            section.frames.append(Frame(function, _file_name(found[1]), int(found[2]), "", owner))
        elif not section.message and (panic := _GO_PANIC.search(line)):
            section.message = panic[1]
    return [section]


def _rust(lines: list[str]) -> list[_Section]:
    """A panic names its place, and no function. A backtrace is printed only on request, so it is not relied on."""
    for position, line in enumerate(lines):
        if found := _RUST_PANIC.match(line):
            owner = Owner.PACKAGE if re.search(r"\.cargo[/\\]|^/rustc/|^library/", found[2]) else Owner.APPLICATION
            frame = Frame(f"line {found[3]}", _file_name(found[2]), int(found[3]), "", owner)
            return [_Section("panic", found[1] or "".join(lines[position + 1 : position + 2]), [frame])]
    return []


def _at_lines(lines: list[str]) -> list[_Section]:
    """Java, Node and .NET, which all list frames as `at ...` below a heading. The root cause comes first."""
    sections = [_Section()]
    for line in lines:
        current = sections[-1]
        if frame := _at_frame(line):
            current.frames.append(frame)
        elif line.startswith(("Caused by:", "[cause]:", "Root Cause")) or line == TOMCAT_7_CAUSE:
            sections.append(_Section(*_heading(line.partition(":")[2])))
        elif not current.frames and (not current.type or "--->" in line):
            # .NET names inner exceptions before any frame, the innermost last.
            current.type, current.message = _heading(line.rpartition("--->")[2])
    return sections[::-1]


def _heading(line: str) -> tuple[str, str]:
    for found in EXCEPTION_NAME.finditer(line):
        rest = re.sub(r"^ (\[\w+\]|\(\w+\))", "", line[found.end() :])
        if rest.startswith(":") or (not rest.strip() and found[0] not in ("Error", "Exception")):
            return found[0], rest[1:].strip()
    named = re.match(r"\s*((?:[a-z]\w*\.){2,}[A-Z][\w$]*|error): (.*)", line)
    return (named[1], named[2]) if named else ("", "")


def _at_frame(line: str) -> Frame | None:
    if len(line) > _LONGEST_FRAME:
        return None
    if found := _NODE_FRAME.match(line):
        path = found[2]
        foreign = path.startswith(("node:", "internal/"))
        owner = Owner.FRAMEWORK if foreign else Owner.PACKAGE if "node_modules" in path else Owner.APPLICATION
        return Frame(found[1] or "<anonymous>", _file_name(path), int(found[3]), "", owner)
    found = _JAVA_FRAME.match(line)
    if found and (found[3] or found[2] in ("Native Method", "Unknown Source", "<generated>")):
        foreign = bool(_JAVA_FRAMEWORK.match(found[1])) or "$$" in found[1]
        owner = Owner.FRAMEWORK if foreign else Owner.APPLICATION
        return Frame(_GENERATED.sub("", found[1]), found[2], int(found[3] or 0), "", owner)
    if found := _DOTNET_FRAME.match(line):
        owner = Owner.FRAMEWORK if _DOTNET_FRAMEWORK.match(found[1]) else Owner.APPLICATION
        return Frame(_GENERATED.sub("", found[1]), _file_name(found[2] or ""), int(found[3] or 0), "", owner)
    return None


def _ruby(lines: list[str]) -> list[_Section]:
    """A cause is printed after what it caused."""
    sections = [_Section()]
    for line in lines:
        found = _RUBY_FRAME.match(line[:_LONGEST_FRAME])
        if (found and found[5] and sections[-1].frames) or line.startswith(("Caused by:", "Causes:")):
            sections.append(_Section())
        current, heading = sections[-1], (found[5] or "") if found else line
        if not current.type and not current.frames:
            current.type, current.message = _ruby_heading(heading[:_LONGEST_FRAME])
        if found:
            owner = Owner.FRAMEWORK if found[1] or re.search(r"/gems/|/lib/ruby/", found[2]) else Owner.APPLICATION
            current.frames.append(Frame(found[4], _file_name(found[2]), int(found[3]), "", owner))
    return sections[::-1]


def _ruby_heading(line: str) -> tuple[str, str]:
    for form in _RUBY_HEADINGS:
        if found := form.match(line):
            return found["type"], found["message"]
    return "", ""


def _php(lines: list[str]) -> list[_Section]:
    """A line gives a call and the place that made it, so a function's own place is on the line before."""
    sections: list[_Section] = []
    place = ("", 0)
    for line in lines:
        if found := _PHP_FRAME.match(line):
            if sections and place[0]:
                built_in = not sections[-1].frames and place == (found[1], int(found[2] or 0))
                owner = Owner.FRAMEWORK if built_in or "/vendor/" in place[0].replace("\\", "/") else Owner.APPLICATION
                sections[-1].frames.append(Frame(found[3] or "{main}", _file_name(place[0]), place[1], "", owner))
            place = (found[1] or "", int(found[2] or 0))
        elif ".php:" in line and (
            found := next(filter(None, (form.search(line[-_LONGEST_FRAME:]) for form in _PHP_HEADINGS)), None)
        ):
            sections.append(_Section(found[1].replace("\\\\", "\\"), found[2] or ""))
            place = (found[3], int(found[4]))
    return sections[::-1] if any(line.startswith("[previous exception]") for line in lines) else sections
