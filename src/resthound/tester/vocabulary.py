"""Every list of words that the tester goes by, in the form that `spec.names.words` gives them.

Those that say what a resource is are in `spec/names.py` and `spec/routes.py`, since checks and cases share them.
The patterns that read whole sentences are in `compose/constraints`, and the values for names in `compose/values`.
"""

# --- Names of things
# Parts that people play: an `assignee` is a user.
PEOPLE = frozenset({
    "user", "account", "owner", "author", "assignee", "reviewer", "collaborator", "member", "creator", "follower",
    "following", "principal", "person", "recipient", "sender", "subscriber", "manager", "admin",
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
