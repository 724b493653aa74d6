"""What all readers of logs share: the look of a stack's frame, and the bound on a record's size."""

import re

LONGEST_RECORD = 64 << 10  # characters

FRAME = re.compile(
    r"""(?mx)^[ \t|]{0,40}(?:
        File\ "[^"\n]+",\ line\ \d                              # Python
      | thread\ '[^\n]{0,200}\ panicked\ at\  # Rust, whose other "at" lines only say where a record was logged
      | at\ (?!\S{1,500}\.rs:)\S[^\n]{0,1000}?(?:\)|:\d+|:line\ \d+)(?:\ \{|\ ~?\[[^\n]*)?\r?$  # Java, Node and .NET
      | \S{1,500}\.go:\d+(?:\ \+0x\w+|\ \(0x\w+\))?\r?$
      | (?:from\ )?(?:[\w-]+\ \([\d.]+\)\ )?[^\s:]{1,500}:\d+:in\ [`']  # Ruby
      | \#\d+\ (?:[^\n]{1,500}\(\d+\):|\{main\}|\[internal\ function\])  # PHP
    )"""
)


def clipped(text: str, limit: int = LONGEST_RECORD) -> str:
    """Without its middle, if too long: Python names the cause at the end, most other languages at the start."""
    if len(text) <= limit:
        return text
    # A word that is cut in two could be a secret, which masking would then not know.
    start, end = text[: limit // 2], text[-limit // 2 :]
    return f"{start[: max(start.rfind(' '), start.rfind(chr(10)), 0)]}\n…\n{end[end.find(' ') + 1 :]}"
