"""OpenID Connect's authorization code flow, with PKCE. It is stateless, so any console can finish a sign-in."""

import asyncio
import base64
import contextlib
import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx2
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from pgvac.domain.access.access import GroupRoles, ProviderIdentity
from pgvac.domain.problems import Unauthenticated, Unavailable
from pgvac.integrations.clients import http_client

_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_TIMEOUT_S = 15
_CLOCK_SKEW_S = 60
_CHECK_SETTINGS = "Check the --oidc-* settings, and that the console can reach the provider."
Json = dict[str, Any]


def _sha256_base64url(text: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


@dataclass(frozen=True)
class SignInAttempt:
    """The state, nonce and PKCE verifier are all derived from one secret, which the browser keeps in a cookie."""

    secret: str
    redirect_uri: str

    def derived(self, purpose: str) -> str:
        return _sha256_base64url(f"{purpose} {self.secret}")


@contextlib.asynccontextmanager
async def _client() -> AsyncIterator[httpx2.AsyncClient]:
    try:
        async with asyncio.timeout(_TIMEOUT_S), await http_client() as client:
            yield client
    except TimeoutError:
        raise Unavailable(f"The provider did not answer within {_TIMEOUT_S} s.", _CHECK_SETTINGS) from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Unavailable(f"The provider cannot be reached: {error}", _CHECK_SETTINGS) from None


def _json_of(response: httpx2.Response, *required_strings: str) -> Json:
    try:
        body = response.json()
    except ValueError:
        body = None
    if not response.is_success or not isinstance(body, dict):
        code = f" ({str(body['error'])[:100]})" if isinstance(body, dict) and "error" in body else ""
        fault = f"status {response.status_code}{code}" if not response.is_success else "no JSON object"
        raise Unavailable(f"The provider answered {response.url.path} with {fault}.", _CHECK_SETTINGS)
    if missing := [name for name in required_strings if not isinstance(body.get(name), str)]:
        raise Unavailable(f"The provider's answer to {response.url.path} has no {missing[0]}.", _CHECK_SETTINGS)
    return body


def _claim(claims: Json, name: str) -> Any:
    """A dotted name that is not itself a claim is a path, as in realm_access.roles."""
    if name in claims:
        return claims[name]
    first, _, rest = name.partition(".")
    return _claim(inner, rest) if rest and isinstance(inner := claims.get(first), dict) else None


def _is_withheld(claims: Json, name: str) -> bool:
    """Whether the provider says that it has this claim and did not send it, as Entra ID does above 200 groups."""
    elsewhere = claims.get("_claim_names")
    named = isinstance(elsewhere, dict) and name.partition(".")[0] in elsewhere
    return _claim(claims, name) is None and (named or (name == "groups" and bool(claims.get("hasgroups"))))


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str | None = field(repr=False)
    scopes: str
    groups_claim: str
    groups: GroupRoles

    async def _metadata(self, client: httpx2.AsyncClient) -> Json:
        response = await client.get(self.issuer.rstrip("/") + "/.well-known/openid-configuration")
        metadata = _json_of(response, "issuer", "authorization_endpoint", "token_endpoint", "jwks_uri")
        if metadata["issuer"].rstrip("/") != self.issuer.rstrip("/"):
            raise Unavailable(f"The provider calls itself {metadata['issuer'][:200]}.", "Give that as --oidc-issuer.")
        return metadata

    async def authorization_url(self, attempt: SignInAttempt) -> str:
        """Returns the provider's page to which the browser is sent."""
        parameters = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": attempt.redirect_uri,
            "scope": " ".join(dict.fromkeys(["openid", *self.scopes.split()])),
            "state": attempt.derived("state"),
            "nonce": attempt.derived("nonce"),
            "code_challenge": _sha256_base64url(attempt.derived("verifier")),
            "code_challenge_method": "S256",
        }
        async with _client() as client:
            metadata = await self._metadata(client)
            return str(httpx2.URL(metadata["authorization_endpoint"]).copy_merge_params(parameters))

    async def _redeem_code(self, client: httpx2.AsyncClient, metadata: Json, attempt: SignInAttempt, code: str) -> Json:
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": attempt.redirect_uri,
            "code_verifier": attempt.derived("verifier"),
        }
        methods, login = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"], None
        if self.client_secret and "client_secret_basic" in methods:
            login = httpx2.BasicAuth(quote(self.client_id, safe=""), quote(self.client_secret, safe=""))
        else:
            form["client_id"] = self.client_id
            if self.client_secret:
                form["client_secret"] = self.client_secret
        response = await client.post(metadata["token_endpoint"], data=form, auth=login or httpx2.Auth())
        return _json_of(response, "id_token", "access_token")

    def _verify_id_token(self, id_token: str, keys: Any, issuer: str, attempt: SignInAttempt) -> Json:
        expected = jwt.JWTClaimsRegistry(
            leeway=_CLOCK_SKEW_S,
            iss={"essential": True, "value": issuer},
            aud={"essential": True, "value": self.client_id},
            azp={"value": self.client_id},
            nonce={"essential": True, "value": attempt.derived("nonce")},
            sub={"essential": True},
            exp={"essential": True},
        )
        # The header check is lenient, because providers add headers of their own.
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        try:
            claims = jwt.decode(id_token, KeySet.import_key_set(keys), registry=registry).claims
            expected.validate(claims)
        except (JoseError, ValueError, KeyError, TypeError) as error:
            raise Unauthenticated(
                f"The provider's ID token is not valid: {str(error)[:200]}", _CHECK_SETTINGS
            ) from None
        return claims

    async def identify(self, attempt: SignInAttempt, code: str) -> ProviderIdentity:
        async with _client() as client:
            metadata = await self._metadata(client)
            tokens = await self._redeem_code(client, metadata, attempt, code)
            keys = _json_of(await client.get(metadata["jwks_uri"]))
            claims = self._verify_id_token(tokens["id_token"], keys, metadata["issuer"], attempt)
            lacks_groups = _claim(claims, self.groups_claim) is None
            lacks_name = claims.keys().isdisjoint(("preferred_username", "email"))
            if (lacks_groups or lacks_name) and isinstance(endpoint := metadata.get("userinfo_endpoint"), str):
                bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
                try:
                    userinfo = _json_of(await client.get(endpoint, headers=bearer))
                    claims = userinfo | claims if userinfo.get("sub") == claims["sub"] else claims
                except Unavailable:
                    # Treating unknown groups as none would cost the user their role.
                    if lacks_groups and not _is_withheld(claims, self.groups_claim) and self.groups.decide_roles:
                        raise
        if self.groups.decide_roles and _is_withheld(claims, self.groups_claim):
            raise Unauthenticated(
                "The provider left your groups out of its answer, as Entra ID does for a user who is in over 200.",
                "Have it send only the groups that are assigned to pgvac, or app roles with --oidc-groups-claim roles.",
            )
        groups = _claim(claims, self.groups_claim)
        name = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
        return ProviderIdentity(
            _sha256_base64url(repr((metadata["issuer"], claims["sub"]))),
            "".join(filter(str.isprintable, name)).strip()[:100] or "unnamed",
            self.groups.role_of([g for g in (groups if isinstance(groups, list) else [groups]) if isinstance(g, str)]),
        )
