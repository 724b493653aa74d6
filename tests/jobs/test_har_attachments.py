import json

from resthound.jobs.importing import import_traffic
from resthound.store.reader import Recording

SENT, GOT, ABSENT, LINKED = (f"{digit * 40}.json" for digit in "abcd")


def entry(sent, got):
    post = {"mimeType": "application/json", "text": "", "_file": sent}
    request = {"method": "POST", "url": "http://api.test/todos", "postData": post}
    return {"request": request, "response": {"status": 200, "content": {"size": 8, "_file": got}}}


def test_playwrights_bodies_are_read_from_beside_the_file_and_from_nowhere_else(tmp_path):
    folder = tmp_path / "har"
    folder.mkdir()
    for path in (folder / SENT, folder / GOT, folder / "notes.json", tmp_path / GOT):
        path.write_text('{"n": 1}')
    (folder / LINKED).symlink_to(tmp_path / GOT)
    names = [GOT, ABSENT, f"../{GOT}", str(tmp_path / GOT), LINKED, "notes.json", "\0"]
    entries = [*(entry(SENT, name) for name in names), entry(ABSENT, GOT)]
    (folder / "a.har").write_text(json.dumps({"log": {"entries": entries}}))
    imported = import_traffic(folder / "a.har", tmp_path / "a.rec")
    with Recording(tmp_path / "a.rec") as recording:
        read, *unread = recording.exchanges()
    assert read.request.json() == read.response.json() == {"n": 1}
    assert [(one.response.body, one.response.truncated) for one in unread] == [(b"", True)] * 6
    assert "1 that have their request body in a file" in " ".join(imported.notes)
