"""Error bodies as the common frameworks send them."""

import html
import json

import pytest

from resthound.triage.attribution import UNTRACED
from resthound.triage.fingerprints import Basis, cause_of, quick_cause
from tests.support.traffic import exchange


def java(function, value, caller="show", line=41):
    return f"""org.springframework.web.util.NestedServletException: Request processing failed
\tat org.springframework.web.servlet.FrameworkServlet.processRequest(FrameworkServlet.java:1014)
\tat com.acme.AuditFilter.doFilterInternal(AuditFilter.java:30)
Caused by: java.lang.NumberFormatException: For input string: "{value}"
\tat java.base/java.lang.Integer.parseInt(Integer.java:652)
\tat com.acme.Prices.{function}(Prices.java:{line})
\tat com.acme.Prices$$EnhancerBySpringCGLIB$$5f{line}.{function}(<generated>)
\tat com.acme.Controller.{caller}(Controller.java:20) ~[classes/:na]
\t... 50 more"""


def python(function, value, caller="show", line=41):
    return f"""Traceback (most recent call last):
  File "/usr/lib/python3.11/site-packages/django/core/handlers/base.py", line 197, in _get_response
    response = wrapped_callback(request, *callback_args, **callback_kwargs)
               ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/{line}/views.py", line 9, in {caller}
    return {function}(text)
  File "/srv/{line}/prices.py", line {line}, in {function}
    return json.loads(text)
  File "/usr/lib/python3.11/json/__init__.py", line 346, in loads
    return _default_decoder.decode(s)
json.decoder.JSONDecodeError: cannot read {value}"""


def node(function, value, caller="show", line=41):
    return f"""TypeError: Cannot read properties of undefined (reading 'price') for {value}
    at Prices.{function} (/app/src/prices.js:{line}:17)
    at async {caller} (/app/src/routes.js:12:5)
    at Layer.handle [as handle_request] (/app/node_modules/express/lib/router/layer.js:95:5)
    at process.processTicksAndRejections (node:internal/process/task_queues:95:5)"""


def go(function, value, caller="show", line=41):
    return f"""panic: runtime error: index out of range [{len(value)}] with length 2

goroutine {line} [running]:
runtime/debug.Stack()
\t/usr/local/go/src/runtime/debug/stack.go:24 +0x5e
example.com/shop/web.Recover.func1()
\t/src/web/recover.go:18 +0x45
panic({{0x9a1c20?, 0xc0000{line}?}})
\t/usr/local/go/src/runtime/panic.go:770 +0x132
example.com/shop/prices.(*Table).{function}(0xc0001{line}, {{0x0, 0x0}})
\t/src/prices/table.go:{line} +0x1d
example.com/shop/web.{caller}({{0xb0, 0xc0}})
\t/src/web/routes.go:77 +0x99
net/http.HandlerFunc.ServeHTTP(0x0?)
\t/usr/local/go/src/net/http/server.go:2166 +0x29"""


def dotnet(function, value, caller="show", line=41):
    return f"""System.InvalidOperationException: Could not price it\r
 ---> System.FormatException: The input string '{value}' was not in a correct format.\r
   at System.Number.ThrowFormatException[TChar](ReadOnlySpan`1 value)\r
   at Shop.Prices.{function}(String text) in C:\\src\\Shop\\Prices.cs:line {line}\r
   --- End of inner exception stack trace ---\r
   at Shop.Controller.{caller}(Int32 id) in C:\\src\\Shop\\Controller.cs:line 20\r
   at Microsoft.AspNetCore.Routing.EndpointMiddleware.Invoke(HttpContext httpContext)"""


def django(function, value, **place):
    frames = python(function, value, **place).rpartition("\n")[0]
    return f"Request Method: GET\n\n{frames}\n\nException Type: JSONDecodeError at /p/{value}\nException Value: {value}"


LANGUAGES = {
    java: "NumberFormatException",
    python: "JSONDecodeError",
    django: "JSONDecodeError",
    node: "TypeError",
    go: "panic",
    dotnet: "FormatException",
}
WRAPPINGS = {
    "text": lambda stack: stack,
    "spring": lambda stack: {"timestamp": "2024-05-01T10:00:00Z", "error": "Internal Server Error", "trace": stack},
    "lines": lambda stack: {"error": {"stack": stack.splitlines()}},
    "nested": lambda stack: {"message": json.dumps({"detail": stack})},
    "express": lambda stack: (
        "<!DOCTYPE html><html><head><title>Error</title></head><body><pre>{}</pre></body></html>".format(
            html.escape(stack).replace("\n", "<br>").replace("  ", " &nbsp;")
        )
    ),
    "textarea": lambda stack: f"<html><style>p {{}}</style><textarea>{html.escape(stack)}</textarea></html>",
}


def failing(body, value="x"):
    return exchange(1, "POST /prices", 500, body, body={"value": value})


@pytest.mark.parametrize("wrap", WRAPPINGS.values(), ids=WRAPPINGS)
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_stack_names_its_bug_whatever_the_input_caller_and_line(language, wrap):
    first = failing(wrap(language("parse", "Abc-1")), "Abc-1")
    again = failing(wrap(language("parse", "other text", caller="update", line=57)), "other text")
    elsewhere = failing(wrap(language("convert", "Abc-1")), "Abc-1")

    cause = cause_of(first, UNTRACED)
    assert cause.basis is Basis.STACK
    assert cause.title.startswith(f"{LANGUAGES[language]} in ")
    assert "parse (" in cause.title
    assert quick_cause(first, "POST /a") == quick_cause(again, "POST /b") != quick_cause(elsewhere, "POST /a")


def test_bugs_behind_one_database_helper_stay_apart():
    def overflow(function):
        return failing(f"""Traceback (most recent call last):
  File "/app/views.py", line 3, in {function}
    db.run(sql, page)
  File "/app/db.py", line 9, in run
    return connection.execute(sql, values)
OverflowError: Python int too large to convert to SQLite INTEGER""")

    assert quick_cause(overflow("list_pets"), None) != quick_cause(overflow("list_owners"), None)


def test_the_kinds_of_value_error_from_one_statement_are_one_bug():
    def cause(kind):
        return quick_cause(failing(python("parse", "x").replace("json.decoder.JSONDecodeError", kind)), None)

    assert cause("ValueError") == cause("binascii.Error") == cause("UnicodeDecodeError") != cause("KeyError")


def test_a_bug_in_an_exception_handler_is_not_the_handled_exception():
    body = f"""{python("parse", "x")}

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/app/views.py", line 12, in show
    return fallback[name]
KeyError: 'x'"""
    assert cause_of(failing(body), UNTRACED).title.startswith("KeyError in show")
    passed_on = body.replace("return fallback[name]", "raise KeyError(name)")
    assert cause_of(failing(passed_on), UNTRACED).title.startswith("JSONDecodeError in parse")


def test_two_null_pointers_without_messages_in_one_method_are_told_apart_by_line():
    bodies = [f"java.lang.NullPointerException\n\tat com.acme.Prices.total(Prices.java:{line})" for line in (10, 20)]
    assert len({quick_cause(failing(body), "POST /a") for body in bodies}) == 2


@pytest.mark.parametrize(
    "body",
    [
        f"<p>no user &#{'9' * 5000};</p>",
        f'File "app.py", line {"9" * 5000}, in show',
        f"main.show()\n\t/app/main.go:{'9' * 5000}",
        'File "app.py", line 1, in show\nException Type: \u2003',
    ],
    ids=["character reference", "Python line", "Go line", "no type"],
)
def test_a_body_that_only_looks_well_formed_still_has_a_cause(body):
    assert cause_of(exchange(1, "GET /", 500, body), UNTRACED).title
