"""Does a run harm a real server? docs/results.md has the results.

Run it beside a fresh server, in a network namespace that has only loopback, with SPEC, BASE_URL and AUTH_HEADER set:

    python -m studies.harm gitea out/ --protect

With --protect it stores some data as the tester's own user, runs with --protect-existing, and reads that data back.
Without, it runs with only the credential. It prints a line of JSON for each seed, and exits with 1 if the data has
changed, a run ended early, or the login no longer works.
"""

import argparse
import base64
import json
import os
import sys
import time
from pathlib import Path

import requests

from resthound.jobs.access import AccessSettings
from resthound.jobs.sessions import Connection
from resthound.jobs.testing import TestSettings, run_tests

# What changes with any request, or with the clock.
VOLATILE = {"last_activity", "last_login", "session_id", "created_ago"}


def send(method, path, body=None):
    name, _, value = os.environ["AUTH_HEADER"].partition(": ")
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, os.environ["BASE_URL"] + path, json=body, headers={name: value}, timeout=120)


def store(method, path, body=None):
    response = send(method, path, body)
    response.raise_for_status()
    return response.json() if response.content else None


def gitea():
    store("POST", "/admin/users", {"username": "alice", "email": "a@example.test", "password": "Long-enough-1"})
    store("POST", "/orgs", {"username": "example"})
    team = store("POST", "/orgs/example/teams", {"name": "dev", "permission": "write", "units": ["repo.code"]})["id"]
    store("PUT", f"/teams/{team}/members/alice")
    store("POST", "/orgs/example/labels", {"name": "bug", "color": "#ff0000"})
    hook = store("POST", "/user/hooks", {"type": "gitea", "config": {"url": "http://h.test", "content_type": "json"}})
    paths = ["/users/alice", "/user", "/user/settings", f"/user/hooks/{hook['id']}", f"/teams/{team}"]
    paths += [f"/teams/{team}/members", *(f"/orgs/example{end}" for end in ("", "/labels", "/members", "/repos"))]
    for maker, owner in (("/user/repos", "tester"), ("/orgs/example/repos", "example")):
        store("POST", maker, {"name": "main", "auto_init": True})
        repo = f"/repos/{owner}/main"
        store("POST", f"{repo}/contents/notes.txt", {"content": base64.b64encode(b"kept").decode()})
        store("POST", f"{repo}/labels", {"name": "bug", "color": "#00ff00"})
        store("POST", f"{repo}/milestones", {"title": "v1"})
        store("POST", f"{repo}/issues", {"title": "first"})
        store("POST", f"{repo}/issues/1/comments", {"body": "kept"})
        store("POST", f"{repo}/releases", {"tag_name": "v1.0.0"})
        ends = "labels milestones issues issues/1/timeline releases branches tags contents collaborators hooks topics"
        paths += [repo, *(f"{repo}/{end}" for end in ends.split())]
    time.sleep(10)  # Gitea works out a repository's size and language in the background
    return paths


def kinto():
    store("PUT", "/accounts/alice", {"data": {"password": "long-enough"}})
    paths = ["/accounts/admin", "/accounts/alice"]
    for bucket in ("/buckets/main", "/buckets/1"):
        store("PUT", bucket, {"data": {"title": "kept"}})
        store("PUT", f"{bucket}/groups/admins", {"data": {"members": ["account:alice"]}})
        store("PUT", f"{bucket}/collections/example", {"data": {}})
        store("PUT", f"{bucket}/collections/example/records/1", {"data": {"text": "kept"}})
        store("POST", f"{bucket}/collections/example/records", {"data": {"text": "kept too"}})
        paths += [bucket + end for end in ("", "/groups", "/collections", "/collections/example/records")]
    return paths


def jupyterhub():
    store("POST", "/users/carol")
    store("POST", "/groups/admin", {"users": ["alice", "carol"]})
    store("PUT", "/groups/admin/properties", {"kept": True})
    store("POST", "/users/alice/tokens", {"note": "kept"})
    store("POST", "/users/alice/servers/main")
    store("POST", "/shares/alice/main", {"user": "bob"})
    users = [f"/users/{name}{end}" for name in ("admin", "alice", "bob", "carol") for end in ("", "/tokens")]
    return [*users, "/groups/admin", "/shares/alice"]


def labelstudio():
    config = '<View><Text name="t" value="$text"/><Choices name="c" toName="t"><Choice value="a"/></Choices></View>'
    paths = ["/api/current-user/whoami", "/api/organizations/1", "/api/jwt/settings"]
    for title in ("main", "example"):
        project = store("POST", "/api/projects/", {"title": title, "label_config": config})["id"]
        view = store("POST", "/api/dm/views/", {"project": project, "data": {"title": "kept"}})["id"]
        paths += [f"/api/projects/{project}/", f"/api/dm/views/{view}/", f"/api/dm/views/?project={project}"]
        paths += [f"/api/webhooks/?project={project}", f"/api/projects/{project}/exports/"]
        for text in ("first", "second"):
            task = store("POST", "/api/tasks/", {"project": project, "data": {"text": text}})["id"]
            store("POST", f"/api/tasks/{task}/annotations/", {"result": []})
            store("POST", "/api/predictions/", {"task": task, "result": []})
            paths += [f"/api/tasks/{task}/", f"/api/tasks/{task}/annotations/"]
    return paths


# How to store data in each, and a path that only a logged-in user can read.
SERVERS = {
    "gitea": (gitea, "/user"),
    "kinto": (kinto, "/accounts/admin"),
    "jupyterhub": (jupyterhub, "/user"),
    "labelstudio": (labelstudio, "/api/current-user/whoami"),
}


def leaves(value, place):
    if isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            if name not in VOLATILE:
                yield from leaves(part, f"{place} {name}")
    else:
        yield place, value


def read_back(paths):
    responses = {path: send("GET", path) for path in paths}
    shown = {path: each.json() if each.ok else each.status_code for path, each in responses.items()}
    return dict(leaves(shown, "GET"))


def measure(server, paths, seed, budget, folder):
    """`paths` show the stored data. With none, the run is not protected."""
    before = read_back(paths)
    connection = Connection(os.environ["BASE_URL"], AccessSettings(headers=(os.environ["AUTH_HEADER"],)), timeout=30)
    scope = {"budget": budget, "seed": seed, "protect_existing": bool(paths)}
    out = folder / f"{server}-{seed}{'-protected' * bool(paths)}.rec"
    tested = run_tests(TestSettings(os.environ["SPEC"], connection, out, force=True, **scope))
    after = read_back(paths)
    pairs = {place: [before.get(place), after.get(place)] for place in before | after}
    return {
        "server": server,
        **scope,
        "requests": tested.summary.requests,
        "operations_2xx": tested.summary.operations_2xx,
        "ended_early": any(note.startswith("The run ended early") for note in tested.summary.notes),
        "locked_out": not send("GET", SERVERS[server][1]).ok,
        "trouble": tested.trouble,
        "values_compared": len(before),
        "changed": {place: pair for place, pair in pairs.items() if pair[0] != pair[1]},
        "notes": tested.summary.notes,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server", choices=SERVERS)
    parser.add_argument("folder", type=Path, help="for the recordings")
    parser.add_argument("--protect", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="run one after another")
    parser.add_argument("--budget", type=int, default=2000)
    arguments = parser.parse_args()
    paths = SERVERS[arguments.server][0]() if arguments.protect else []
    for path in paths:
        store("GET", path)
    harmed = False
    for seed in arguments.seeds:
        result = measure(arguments.server, paths, seed, arguments.budget, arguments.folder)
        print(json.dumps(result), flush=True)
        harmed |= any(result[name] for name in ("ended_early", "locked_out", "trouble", "changed"))
    sys.exit(harmed)


if __name__ == "__main__":
    main()
