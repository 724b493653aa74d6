"""Every list of words that the tester goes by, in the form that `spec.names.words` gives them.

Those that say what a resource is are in `spec/names.py` and `spec/routes.py`, since checks and cases share them.
The patterns that read whole sentences are in `compose/constraints`, and the values for names in `compose/values`.
"""

from resthound.spec.names import IDENTIFIERS
from resthound.spec.routes import LISTING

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

# --- What a request carries over from a reply
VERSIONS = frozenset({
    ("version",), ("revision",), ("rev",), ("etag",), ("e", "tag"), ("lock", "version"), ("row", "version"),
    ("resource", "version"), ("version", "number"), ("concurrency", "stamp"),
})  # fmt: skip
AS_IT_IS = frozenset({"expected", "current", "if"})  # before the name of a field, whose present value is then meant
STAMPS = frozenset({"created", "creation", "updated", "update", "modified", "modification", "inserted"})
CURSORS = frozenset({"next", "cursor", "continuation", "continue", "marker", "after", "bookmark", "token", "scroll"})
JOBS = frozenset({"job", "task", "operation", "run", "execution", "request", "export", "import"})
PROGRESS = frozenset({"status", "state", "phase", "progress"})
UNFINISHED = frozenset({
    "pending", "queued", "enqueued", "waiting", "scheduled", "submitted", "accepted", "notstarted", "started",
    "starting", "running", "inprogress", "processing", "creating", "provisioning", "building", "updating", "deleting",
})  # fmt: skip

# --- Verbs in paths
OPPOSITES = {"on": "off", "enable": "disable", "lock": "unlock", "start": "stop", "pause": "resume"}
OPPOSITES |= {"suspend": "resume", "activate": "deactivate", "freeze": "unfreeze", "block": "unblock"}
OPPOSITES |= {value: key for key, value in OPPOSITES.items()}

# --- Logins
LOGIN = frozenset({"user", "account", "token", "session", "credential", "login", "password", "role", "me", "principal"})
SELF = frozenset({"user", "me", "self", "whoami", "myself", "profile", "account", "current"})
OWN_NAME = (("login",), ("user", "name"), ("email",), ("id",))
LEAVING = frozenset({"logout", "signout", "logoff"})
SIGNING_UP = frozenset({"register", "registration", "signup"})
AUTHENTICATION = frozenset(
    {"auth", "oauth", "oauth2", "authentication", "jwt", "sso", "security", "apikey", "2fa", "mfa"}
)
# Switches of an account.
ENTITLED = frozenset({"active", "activated", "enabled", "admin", "superuser", "staff"})
BARRED = frozenset({"disabled", "deactivated", "locked", "blocked", "banned", "suspended", "deleted"})
# Verbs that end the credential that they are done to.
ENDING = frozenset({
    "revoke", "invalidate", "reset", "rotate", "regenerate", "blacklist", "expire", "delete", "remove", "destroy",
    "deactivate", "disable", "close", "terminate", "end", "lock", "clear",
})  # fmt: skip
CHANGING = frozenset({"change", "update", "set", "edit", "modify", "replace", "overwrite", "configure"})

# --- The server as a whole
SHUTTING_DOWN = frozenset({"shutdown", "poweroff", "reboot", "halt"})
STOPPING = SHUTTING_DOWN | {"restart", "stop", "quit", "exit", "kill", "terminate", "seal"}
WIPING = frozenset({
    "wipe", "reset", "purge", "truncate", "drop", "erase", "flush", "clear", "destroy", "delete", "restore",
    "reinitialize", "recreate", "nuke",
})  # fmt: skip
# What fills a database anew has emptied it first. Plain seeding only adds, often the accounts that a run needs.
REFILLING = frozenset({"reseed", "repopulate", "createdb", "initdb"})
# What such a verb is done to, if it is done to the whole server.
SYSTEM = frozenset({
    "system", "server", "service", "application", "api", "hub", "instance", "process", "daemon", "node", "database",
    "data", "all", "everything", "factory", "state", "store", "storage", "sy",
})  # fmt: skip
ADMINISTRATION = frozenset({
    "admin", "actuator", "management", "manage", "internal", "op", "maintenance", "debug", "dev", "test", "testing",
    "control", "rest", "action", "now", "force", "graceful", "hard", "soft",
})  # fmt: skip

# --- What a write may name
# POSTs that only ask.
ASKING = LISTING | {
    "get", "fetch", "retrieve", "lookup", "count", "check", "validate", "preview", "render", "convert", "parse",
    "calculate", "compute", "estimate", "quote", "compare", "echo", "login", "signin", "authenticate",
}  # fmt: skip
# Things of which there is one, though the name may be a plural.
SETTINGS = frozenset({"setting", "preference", "pref", "configuration", "option", "default"})
# Identifiers by which a server may find the row that it then overwrites.
NATURAL_KEYS = frozenset(IDENTIFIERS) - {"value", "index", "hash", "sha", "token", "secret"}
# Inputs that name another resource without saying of which kind.
REFERRING = frozenset({
    "from", "to", "source", "src", "target", "destination", "dest", "dst", "parent", "child", "into", "other", "new",
    "old", "external", "by", "payee", "payer", "beneficiary",
})  # fmt: skip
# A whole number with any other name may be an id.
QUANTITIES = frozenset({
    "amount", "quantity", "count", "total", "sum", "price", "cost", "cent", "fee", "balance", "budget", "salary", "tax",
    "discount", "percent", "percentage", "rate", "ratio", "rating", "score", "star", "point", "grade", "rank", "level",
    "priority", "position", "weight", "gram", "kg", "height", "width", "length", "depth", "size", "byte", "volume",
    "capacity", "stock", "delta", "step", "limit", "offset", "page", "max", "maximum", "min", "minimum", "threshold",
    "age", "year", "month", "week", "day", "hour", "minute", "second", "ms", "duration", "timeout", "ttl", "interval",
    "delay", "expire", "time", "timestamp", "date", "at", "retry", "attempt", "port", "version", "value", "latitude",
    "longitude", "x", "y", "z", "quota",
})  # fmt: skip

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

# --- Experiments on writes
BOOKKEEPING = frozenset({"created", "updated", "modified", "version", "revision", "etag", "timestamp"})
INSTRUCTIONS = frozenset({"new", "old", "confirm", "force", "unset", "dry", "send", "notify"})  # not fields to store

# --- Parameters of lists, with nothing between their words
PAGE_SIZES = frozenset({
    "limit", "size", "pagesize", "perpage", "pagelimit", "maxresults", "maxitems", "maxcount", "itemsperpage", "top",
    "take", "first", "count", "pagelen", "rows",
})  # fmt: skip
PAGE_NUMBERS = frozenset({"page", "pagenumber", "pagenum", "pageno", "pageindex", "currentpage"})
OFFSETS = frozenset({"offset", "skip", "pageoffset", "startindex", "startat", "start"})
CURSOR_INPUTS = frozenset({"cursor", "token", "after", "marker", "continue", "continuation", "bookmark", "next"})
SORTS = frozenset({"sort", "sortby", "orderby", "ordering", "order", "sortfield", "sortkey", "sorting", "sortcolumn"})
DIRECTIONS = frozenset({"order", "direction", "dir", "sortorder", "sortdir", "sortdirection", "orderdirection", "sort"})
SEARCHES = frozenset({"q", "query", "search", "keyword", "keywords", "searchterm", "term"})
