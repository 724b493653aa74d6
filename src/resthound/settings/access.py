"""How to get into an API: the user's settings, turned into identities, TLS and a redactor."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from resthound.documents import read_document
from resthound.model.api import Api, SecurityScheme
from resthound.model.auth import Credential, Pairs
from resthound.model.errors import UsageError
from resthound.model.http import Headers, Request
from resthound.model.slots import Location
from resthound.model.variables import expand_all
from resthound.net.auth_settings import (
    basic_header,
    bearer_header,
    command_login,
    oauth2_login,
    parse_auth,
    parse_header,
)
from resthound.net.fields import checked_header
from resthound.net.identity import calls_of, looks_secret, secrets_of
from resthound.net.placing import cookies_in, with_credentials
from resthound.net.urls import BaseUrl, is_url, split_url
from resthound.settings.declaring import Flag, Group

if TYPE_CHECKING:
    from resthound.net.tls import Tls
    from resthound.store.redaction import Redactor

_MOST_SIGN_UPS = 10


@dataclass(frozen=True, slots=True)
class OAuth2Client:
    token_url: str
    client_id: str
    client_secret: str = field(repr=False)
    scope: str | None = None


def _oauth2(
    oauth2_url: Annotated[str | None, Flag("URL", "Get OAuth2 tokens here (client credentials).")] = None,
    oauth2_client: Annotated[str | None, Flag("ID:SECRET", "The OAuth2 client.")] = None,
    oauth2_scope: Annotated[str | None, Flag("SCOPES", "The OAuth2 scopes to ask for.")] = None,
) -> OAuth2Client | None:
    if oauth2_url is None and oauth2_client is None and oauth2_scope is None:
        return None
    client_id, colon, secret = (oauth2_client or "").partition(":")
    if not (oauth2_url and colon):
        raise UsageError("OAuth2 needs both --oauth2-url URL and --oauth2-client ID:SECRET")
    return OAuth2Client(oauth2_url, client_id, secret, oauth2_scope)


def _file_or_content(value: Any) -> Any:
    if not isinstance(value, os.PathLike | Mapping | Sequence):
        raise UsageError("--auth takes a file, or its content")
    return value


Redact: TypeAlias = Annotated[
    Sequence[str], Flag("NAME", "Also mask this header, parameter or JSON field. Repeatable.")
]


@dataclass(frozen=True)
class AccessSettings:
    headers: Annotated[
        Sequence[str], Flag("'NAME: VALUE'", "Send this header. Repeatable.", name="header", short="-H")
    ] = field(default=(), repr=False)
    basic: Annotated[str | None, Flag("USER:PASSWORD", "Use HTTP basic authentication.")] = field(
        default=None, repr=False
    )
    bearer: Annotated[str | None, Flag("TOKEN", "Send this bearer token.")] = field(default=None, repr=False)
    api_keys: Annotated[
        Sequence[str], Flag("[SCHEME=]VALUE", "Send an API key where the spec says. Repeatable.", name="api-key")
    ] = field(default=(), repr=False)
    auth: Annotated[
        Path | str | Mapping[str, Any] | Sequence[Any] | None,  # text may be JSON
        Flag("FILE", "Logins and identities, in our form or Web Fuzzing Commons'.", parse=_file_or_content),
    ] = field(default=None, repr=False)
    oauth2: Annotated[OAuth2Client | None, Group(_oauth2)] = None
    ca: Annotated[Path | None, Flag("FILE", "Also trust this certificate authority.")] = None
    cert: Annotated[Path | None, Flag("FILE", "Present this client certificate (PEM).")] = None
    key: Annotated[Path | None, Flag("FILE", "The certificate's private key, if in a file of its own.")] = None
    insecure: Annotated[bool, Flag("", "Do not check the server's certificate.")] = False
    redact: Redact = ()
    token_command: Annotated[
        str | None, Flag("COMMAND", "Send the bearer token that this prints. It runs again when that lapses.")
    ] = field(default=None, repr=False)
    sign_up: Annotated[
        int, Flag("N", "Create N users by the sign-up and login in the spec. They are not deleted.", least=0)
    ] = 0

    def tls(self) -> "Tls":
        from resthound.net.tls import Tls

        tls = Tls(self.ca, self.cert, self.key, self.insecure)
        if self.ca or self.cert or self.key:
            tls.context()  # so that a bad file is reported before any work starts
        return tls

    def credentials(self, api: Api | None) -> tuple[Credential, ...]:
        """The identities, the main one first.

        Whatever sets `Authorization` here is an identity of its own, ahead of those in `auth`. Other headers and
        API keys go to every identity.
        """
        return self._identities(self._placed_keys(api), self._to_sign_up(api))

    def redactor(self, api: Api | None) -> "Redactor":
        from resthound.store.redaction import Redactor

        schemes = api.security_schemes.values() if api else ()
        names = {scheme.parameter for scheme in schemes if scheme.kind == "apiKey"}
        keys = self._placed_keys(api) if api else []
        secrets = {value for _, value in keys} if api else set(self.api_keys)
        for credential in self._identities(keys):
            secrets |= secrets_of(credential)
            names.update(name for name, _ in credential.query)
            for headers in (credential.headers, *(call.headers for call in calls_of(credential))):
                names.update(filter(looks_secret, (name.decode() for name, _ in headers)))
            if credential.login and (rule := credential.login.token):
                names.update((rule.name, rule.selector or "") if rule.source is Location.HEADER else (rule.name,))
        return Redactor(self.redact, sorted(secrets), parameters=sorted(names))

    def spec_headers(self, spec_location: str, url: BaseUrl | str | None) -> Headers:
        """The main identity's fixed headers and cookies, if the spec is served from the target's origin."""
        if url is None or not is_url(spec_location):
            return ()
        target = BaseUrl.parse(url) if isinstance(url, str) else url
        identities = self._identities([]) if split_url(spec_location)[0].origin == target.origin else ()
        if not identities:
            return ()
        main = identities[0]
        cookies = {**cookies_in(main.headers), **dict(main.cookies)}
        return with_credentials(Request("GET", b"/", main.headers), (), {}, cookies).headers

    def _identities(
        self, keys: list[tuple[SecurityScheme, str]], more: tuple[Credential, ...] = ()
    ) -> tuple[Credential, ...]:
        headers = tuple(map(parse_header, self.headers))
        headers += tuple(checked_header(it.parameter, key) for it, key in keys if it.location is Location.HEADER)
        query = tuple((it.parameter, key) for it, key in keys if it.location is Location.QUERY)
        cookies = tuple((it.parameter, key) for it, key in keys if it.location is Location.COOKIE)
        identities = (*self._from_auth, *more)
        if own := self._own_identity(tuple(header for header in headers if header[0].lower() == b"authorization")):
            taken = any(identity.name == own.name for identity in identities)
            identities = (replace(own, name="command-line") if taken else own, *identities)
        shared = tuple(header for header in headers if header[0].lower() != b"authorization")
        if not identities and (shared or query or cookies):
            identities = (Credential(),)
        return tuple(_with_shared(identity, shared, query, cookies) for identity in identities)

    def _to_sign_up(self, api: Api | None) -> tuple[Credential, ...]:
        if not self.sign_up or api is None:
            return ()
        if self.sign_up > _MOST_SIGN_UPS:
            raise UsageError(f"--sign-up creates at most {_MOST_SIGN_UPS} users")
        from resthound.spec.accounts import identity_for  # the spec package is slow to import

        names = (f"signed-up-{number}" for number in range(1, self.sign_up + 1))
        return parse_auth([identity_for(api, name, f"Rh7!{token_hex(6)}") for name in names], "--sign-up")

    def _own_identity(self, authorization: Headers) -> Credential | None:
        texts = (self.basic, self.bearer, self.token_command)
        if sum((bool(authorization), bool(self.oauth2), *(each is not None for each in texts))) > 1:
            raise UsageError(
                "only one of --basic, --bearer, --token-command, OAuth2 and an Authorization header can be given",
                hint="list several identities in a file for --auth",
            )
        if self.token_command is not None:
            return Credential(login=command_login(self.token_command, "--token-command"))
        if client := self.oauth2:
            scope = {"scope": client.scope} if client.scope else {}
            return Credential(login=oauth2_login(client.token_url, client.client_id, client.client_secret, scope))
        if self.basic is not None:
            authorization = (basic_header(self.basic),)
        elif self.bearer is not None:
            authorization = (bearer_header(self.bearer),)
        return Credential(headers=authorization) if authorization else None

    @cached_property
    def _from_auth(self) -> tuple[Credential, ...]:
        """Read once, since the file may be a pipe."""
        return _read_auth(self.auth)

    def _placed_keys(self, api: Api | None) -> list[tuple[SecurityScheme, str]]:
        schemes = [scheme for scheme in (api.security_schemes.values() if api else ()) if scheme.kind == "apiKey"]
        return [_placed(key, schemes) for key in self.api_keys]


Access: TypeAlias = Annotated[AccessSettings, Group(AccessSettings, panel="Access")]


def _read_auth(auth: Path | str | Mapping[str, Any] | Sequence[Any] | None) -> tuple[Credential, ...]:
    if auth is None:
        return ()
    if isinstance(auth, str) and auth.lstrip().startswith(("{", "[")):
        try:
            return parse_auth(json.loads(auth), "auth", with_commands=True)
        except ValueError:
            raise UsageError("--auth takes a file, or valid JSON") from None
    if isinstance(auth, str | Path):
        return parse_auth(
            expand_all(read_document(Path(auth), as_written=True), {}, str(auth)), str(auth), with_commands=True
        )
    return parse_auth(auth if isinstance(auth, Mapping) else list(auth), "auth", with_commands=True)


def _placed(key: str, schemes: list[SecurityScheme]) -> tuple[SecurityScheme, str]:
    """A key may itself hold `=`, so what precedes one counts as a name only if the spec knows it."""
    if not schemes:
        raise UsageError(
            "--api-key needs a spec that declares an apiKey security scheme",
            hint="say where the key goes, as in --header 'X-API-Key: VALUE'",
        )
    name, equals, value = key.partition("=")
    named = [scheme for scheme in schemes if equals and name.lower() in (scheme.name.lower(), scheme.parameter.lower())]
    if not named and len({(scheme.location, scheme.parameter) for scheme in schemes}) > 1:
        raise UsageError(
            f"the spec has several API keys ({', '.join(scheme.name for scheme in schemes)})",
            hint=f"say which is meant, as in --api-key {schemes[0].name}=VALUE",
        )
    scheme, value = (named[0], value.strip()) if named else (schemes[0], key.strip())
    if not value:
        raise UsageError("the API key is empty", hint="is the variable that holds it set?")
    return scheme, value


def _with_shared(identity: Credential, headers: Headers, query: Pairs, cookies: Pairs) -> Credential:
    replaced = {name.lower() for name, _ in headers} - {b"cookie"}
    return replace(
        identity,
        headers=tuple(header for header in identity.headers if header[0].lower() not in replaced) + headers,
        query=identity.query + query,
        cookies=identity.cookies + cookies,
    )
