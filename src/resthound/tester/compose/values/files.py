"""The smallest files of common types that a real decoder opens."""

import base64
import io
import struct
import zlib
from collections.abc import Callable

from resthound.tester.compose.values.scalars import PNG_BASE64


def _jpeg() -> bytes:
    """A grey block of 8 by 8, in which every coefficient is zero: each Huffman table needs only that one code."""

    def segment(marker: int, data: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data

    one_code = b"\x01" + bytes(15) + b"\x00"
    segments = (
        segment(0xE0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0"),
        segment(0xDB, b"\0" + b"\x01" * 64),
        segment(0xC0, struct.pack(">BHHB", 8, 8, 8, 1) + b"\x01\x11\0"),
        segment(0xC4, b"\x00" + one_code),
        segment(0xC4, b"\x10" + one_code),
        segment(0xDA, b"\x01\x01\0\0\x3f\0"),
    )
    return b"\xff\xd8" + b"".join(segments) + b"\x3f\xff\xd9"


def _gif() -> bytes:
    screen, palette = struct.pack("<HHBBB", 1, 1, 0x80, 0, 0), b"\0\0\0\xff\xff\xff"
    return b"GIF89a" + screen + palette + b"," + struct.pack("<HHHHB", 0, 0, 1, 1, 0) + b"\x02\x02\x44\x01\0;"


def _pdf() -> bytes:
    objects = (
        b"/Catalog/Pages 2 0 R",
        b"/Pages/Kids[3 0 R]/Count 1",
        b"/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<<>>",
    )
    text, table = b"%PDF-1.4\n", b"xref\n0 4\n0000000000 65535 f \n"
    for number, entries in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(text)
        text += b"%d 0 obj\n<</Type%b>>\nendobj\n" % (number, entries)
    return text + table + b"trailer\n<</Size 4/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(text)


def _zip() -> bytes:
    import zipfile  # slow to import, and seldom needed

    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("note.txt"), "A note.\n")
    return buffer.getvalue()


MAKERS: dict[str, Callable[[], bytes]] = {
    "image/png": lambda: base64.b64decode(PNG_BASE64),
    "image/jpeg": _jpeg,
    "application/pdf": _pdf,
    "text/csv": lambda: b"id,name,email\r\n900000001,Sample,sample@example.test\r\n",
    "application/zip": _zip,
    "image/gif": _gif,
    "application/gzip": lambda: zlib.compress(b"A note.\n", wbits=31),
}
