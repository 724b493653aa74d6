"""A page keeps to its size, and pages together give the list once."""

from resthound.checks.findings import Finding, Observations
from resthound.checks.listings.lists import Listing, asked, at_rest, few
from resthound.model.faults import Beat
from resthound.model.slots import Location, Slot

PAGE = "page"


def limit(seen: Observations) -> Finding | None:
    """It is about the size's parameter. A server may have a least size, but then does not give the whole list."""
    if not (rest := at_rest(seen)) or not (pages := seen.all(PAGE)):
        return None
    whole, request = rest[1], pages[0]
    size, page = request.values.get(Slot.of(Location.QUERY, seen.about)), Listing(request.exchange, whole)
    if not str(size).isdecimal() or len(page.items) <= int(str(size)):
        return None
    if len(page.items) not in (int(str(size)) + 1, len(whole.items)):
        return None
    story = (
        request.beat("sent", asked(request)),
        request.beat("read back", f"{len(page.items)} items: {few(page.keys)}"),
        Beat("expected", f"at most {size}"),
    )
    test = f"assert len({page.in_test(request.reply)}) <= {int(str(size))}"
    return Finding(request.operation, f"more items come than {seen.about} allows", seen.about, story, (test,))


def paging(seen: Observations) -> Finding | None:
    if not (rest := at_rest(seen)) or not (requests := seen.all(PAGE)):
        return None
    first, whole = rest
    pages = [Listing(each.exchange, whole) for each in requests]
    if not all(pages):
        return None
    got = [key for page in pages for key in page.keys]
    lines = [f"whole = {whole.in_test(first.reply)}", "paged = []"]
    lines += [f"paged += {whole.in_test(each.reply)}" for each in requests]
    if twice := [key for key in dict.fromkeys(got) if got.count(key) > 1]:
        message, expected = "pages repeat items", f"each item once, but {few(twice)} came twice"
        lines.append("assert all(paged.count(item) == 1 for item in paged), paged")
    elif skipped := _skipped(whole.keys, got):
        message, expected = "pages leave items out", f"each item once, but no page has {few(skipped)}"
        lines.append("assert paged == whole[: len(paged)]")
    elif has_ended(pages) and (rest_of_it := [key for key in whole.keys if key not in got]):
        message, expected = "pages leave items out", f"each item once, but the pages end without {few(rest_of_it)}"
        lines.append(_goes_on(pages, requests[-1].reply))
    else:
        return None
    story = (
        first.beat("whole list", f"{asked(first)} gives {few(whole.keys)}"),
        *(
            each.beat("page", f"{asked(each)} gives {few(page.keys)}")
            for each, page in zip(requests, pages, strict=True)
        ),
        Beat("expected", expected),
    )
    return Finding(first.operation, message, "", story, tuple(lines))


def has_ended(pages: list[Listing]) -> bool:
    """Whether a client would stop at the last of them."""
    more = pages[-1].more
    return not more and (more is False or not pages[-1].items or any(page.more for page in pages))


def _skipped(whole: list[str], got: list[str]) -> list[str]:
    """Only if the pages keep the list's order: else the missing items may be yet to come."""
    positions = [whole.index(key) for key in got if key in whole]
    if not positions or positions != sorted(positions):
        return []
    return [key for key in whole[: positions[-1]] if key not in got]


def _goes_on(pages: list[Listing], reply: str) -> str:
    last = pages[-1]
    if not last.items:
        return f"assert len(paged) >= len(whole) or {last.in_test(reply)}, 'the pages end too soon'"
    return f"assert len(paged) >= len(whole) or leads_on({reply}), 'the pages end too soon'"
