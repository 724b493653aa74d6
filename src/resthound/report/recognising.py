"""Tells an earlier report, which a new one may replace, from a file of the user's."""

import re

from resthound.report import annotations
from resthound.report.markdown import MARK
from resthound.report.scripts.writing import FIRST_LINE

_MARKS = (
    r'<meta name="generator" content="Resthound ',
    r'"(resthound": "\d|(toolName|name)": "Resthound")',  # JSON, WFC, SARIF and HAR
    r'<testsuites [^>]*name="Resthound"',
    r'\A<svg [^>]*aria-label="Figures"',
    r"\A(id,check,severity|tool,system,repetition),",
    r"\A" + re.escape(MARK),
    r"\A" + re.escape(annotations.MARK),
    r"\A" + re.escape(FIRST_LINE),
)


def is_report(opening: bytes) -> bool:
    return any(re.search(mark.encode(), opening) for mark in _MARKS)
