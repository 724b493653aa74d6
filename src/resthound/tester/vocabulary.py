"""Every list of words that the tester goes by, in the form that `description.names.words` gives them.

The patterns that read whole sentences are in `compose/constraints`, and the values for names in `compose/values`.
"""

# --- Spelling
ABBREVIATIONS = {
    "acct": "account", "addr": "address", "amt": "amount", "app": "application", "attr": "attribute",
    "cat": "category", "cfg": "configuration", "config": "configuration", "cust": "customer", "db": "database",
    "dept": "department", "desc": "description", "dir": "directory", "doc": "document", "emp": "employee",
    "env": "environment", "grp": "group", "guid": "uuid", "ident": "id", "identifier": "id", "idx": "index",
    "img": "image", "lang": "language", "lat": "latitude", "lng": "longitude", "lon": "longitude", "mail": "email",
    "msg": "message", "nr": "number", "ns": "namespace", "num": "number", "org": "organization",
    "organisation": "organization", "pass": "password", "passwd": "password", "pk": "id", "pkg": "package",
    "prod": "product", "proj": "project", "pwd": "password", "qty": "quantity", "repo": "repository",
    "svc": "service", "tel": "phone", "telephone": "phone", "tx": "transaction", "txn": "transaction",
    "tz": "timezone", "uri": "url", "usr": "user", "ver": "version",
}  # fmt: skip
IRREGULAR_PLURALS = {
    "people": "person", "children": "child", "indices": "index", "statuses": "status", "aliases": "alias",
    "movies": "movie", "cookies": "cookie", "caches": "cache", "series": "series", "news": "news", "alias": "alias",
    "buses": "bus", "species": "species", "analyses": "analysis", "skus": "sku", "menus": "menu", "apis": "api",
    "uris": "uri",
}  # fmt: skip
# Words that only look like two, as `userid` is.
NOT_GLUED = frozenset({
    "rename", "invalid", "valid", "hybrid", "squid", "rapid", "humid", "surname", "android", "liquid", "unpaid",
    "prepaid",
})  # fmt: skip

# --- Names of things
# How surely a field of each name tells one resource from another.
IDENTIFIERS = {
    "id": 1.0, "uuid": 0.95, "key": 0.85, "slug": 0.9, "name": 0.88, "login": 0.9, "code": 0.85, "number": 0.8,
    "sku": 0.85, "index": 0.7, "handle": 0.8, "path": 0.7, "sha": 0.7, "hash": 0.7, "token": 0.7, "reference": 0.7,
    "ref": 0.65, "isbn": 0.8, "secret": 0.55, "email": 0.5, "title": 0.5, "value": 0.5,
}  # fmt: skip
# Parts that people play: an `assignee` is a user.
PEOPLE = frozenset({
    "user", "account", "owner", "author", "assignee", "reviewer", "collaborator", "member", "creator", "follower",
    "following", "principal", "person", "recipient", "sender", "subscriber", "manager", "admin",
})  # fmt: skip
# Words that a schema's or a field's name adds to the thing that it is about.
PACKAGING = frozenset({
    "dto", "vo", "model", "entity", "schema", "resource", "object", "request", "response", "result", "option", "list",
    "page", "paged", "data", "item", "body", "payload", "input", "output", "in", "out", "view", "detail", "info",
    "summary", "create", "created", "update", "edit", "new", "read", "base", "content", "embedded", "meta", "value",
    "record", "entry", "element", "row", "field", "metadata",
})  # fmt: skip
# Fields that every kind of resource has.
AMBIGUOUS = frozenset({"id", "uuid", "name", "key", "number", "index", "value", "title", "path"})
FILLERS = frozenset({"by", "for", "of", "the", "or", "to"})
# Inputs that do not name a resource.
NOT_REFERENCES = frozenset({"page", "limit", "offset", "size", "count", "message", "description", "body", "content"})
NOT_REFERENCES |= {"url", "password", "date", "time", "at", "text", "type", "status", "state", "sort", "query", "q"}
# By which a nested object is named in a path, the likeliest first.
NAMES_OF_HOLDERS = ("login", "username", "slug", "key", "name", "ref", "id")
URL_WORDS = frozenset({"url", "link", "href", "website", "callback", "endpoint", "webhook", "host", "address"})
# A bare number can be read as an IP address, so inputs that a server may connect to never get one.
ADDRESS_WORDS = frozenset({"url", "host", "ip", "address", "endpoint", "callback", "webhook", "server", "domain"})
ENVELOPES = ("data", "attributes", "inputs", "params", "parameters")  # properties that hold the real body

# --- Verbs in paths
MAKING = frozenset({"new", "create", "add", "register", "signup", "save", "upload", "insert"})
LISTING = frozenset({"search", "list", "all", "latest", "find", "query"})
DISRUPTIVE = frozenset({
    "delete", "remove", "purge", "reset", "clear", "wipe", "destroy", "shutdown", "restart", "rename", "transfer",
    "archive", "disable", "deactivate", "suspend", "ban", "flush", "truncate",
})  # fmt: skip
OPPOSITES = {"on": "off", "enable": "disable", "lock": "unlock", "start": "stop", "pause": "resume"}
OPPOSITES |= {"suspend": "resume", "activate": "deactivate", "freeze": "unfreeze", "block": "unblock"}
OPPOSITES |= {value: key for key, value in OPPOSITES.items()}

# --- Logins
LOGIN = frozenset({"user", "account", "token", "session", "credential", "login", "password", "role", "me", "principal"})
SELF = frozenset({"user", "me", "self", "whoami", "myself", "profile", "account", "current"})
OWN_NAME = (("login",), ("user", "name"), ("email",), ("id",))
LEAVING = frozenset({"logout", "signout", "logoff"})

# --- Times
PAST = frozenset({"since", "created", "updated", "modified", "last", "issued", "read", "after", "hire", "hired"})
EARLY = frozenset({"start", "from", "begin", "min", "minimum", "departure", "in", "first", "low", "lower", "gte"})
LATE = frozenset({"end", "to", "until", "before", "max", "maximum", "arrival", "out", "return", "upper", "high"})
LATE |= {"expire", "expiry", "expiration", "due", "deadline", "lte"}
TIMES = frozenset({"at", "time", "timestamp", "datetime", "since", "until", "before", "deadline", "expiration"})
BIRTH = frozenset({"birth", "birthday", "birthdate", "dob", "born"})
DATED = frozenset({"date", "at", "since", "until", "before"})

# --- Error replies
SUBJECT_KEYS = (
    "loc", "field", "fieldname", "param", "parameter", "property", "propertypath", "pointer", "instancepath",
    "datapath", "attribute", "path", "name", "key",
)  # fmt: skip
MESSAGE_KEYS = frozenset({
    "message", "msg", "defaultmessage", "detail", "details", "description", "error", "errors", "reason", "title",
    "errormessage", "error_description", "non_field_errors",
})  # fmt: skip
ECHO_KEYS = frozenset({"input", "rejectedvalue", "value", "url", "info", "timestamp", "trace", "stack", "instance"})
ALLOWED_KEYS = frozenset({"allowedvalues", "allowed", "options", "choices", "permitted", "enum", "expected"})
# Words that name an input only when quoted or first, as sentences use them in their ordinary sense.
PROSE = frozenset({"body", "type", "value", "error", "message", "length", "format", "to", "from", "in", "date"})
PROSE |= {"query", "path", "field", "request", "size", "required", "before", "after", "all", "data", "status"}
