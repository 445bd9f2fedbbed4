import secrets
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from memories.callers import COMMAND_LINE, Caller
from palace import tokens
from palace.home import Home
from palace.server import record

REMEDY = "Send `Authorization: Bearer TOKEN`; `palace token create NAME --role agent` makes one."


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Caller]:
        scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer" or not secret:
            raise AuthenticationFailed(f"This needs a token. {REMEDY}")
        if caller := _command_line_with(secret.strip()) or tokens.caller_with(secret.strip()):
            return AnonymousUser(), caller
        raise AuthenticationFailed(f"This token is unknown or revoked. {REMEDY}")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasToken(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, Caller)


class BearerTokenScheme(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def _command_line_with(secret: str) -> Caller | None:
    server = (
        None if secret.startswith(tokens.PREFIX) else record.running(Home(settings.PALACE_HOME))
    )
    matches = server and secrets.compare_digest(
        tokens.hash_of(secret), tokens.hash_of(server.secret)
    )
    return COMMAND_LINE if matches else None
