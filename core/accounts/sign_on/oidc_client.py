"""The client for OpenID Connect: the authorization code flow with PKCE."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext as _
lazy from authlib.common.errors import AuthlibBaseError
lazy from authlib.integrations.django_client import OAuth

from core.accounts.sign_on import base

_DISCOVERY_PATH = "/.well-known/openid-configuration"
_REQUIRED_METADATA = ("authorization_endpoint", "token_endpoint", "jwks_uri")


class OidcClient(base.ProviderClient):
    def build_login_request(self, state: str, force_login: bool) -> dict[str, str]:
        with _convert_errors():
            prompt = {"prompt": "login"} if force_login else {}
            app = self._create_app()
            return dict(app.create_authorization_url(self.callback_url, state=state, **prompt))

    def fetch_identity(
        self, parameters: Mapping[str, str], login_request: Mapping[str, str]
    ) -> base.ProviderIdentity:
        if not (code := parameters.get("code")):
            raise base.SignOnError(_("The campus sign-in service did not sign you in."))
        with _convert_errors():
            app = self._create_app()
            token = app.fetch_access_token(
                self.callback_url, code=code, code_verifier=login_request["code_verifier"]
            )
            if not (claims := app.parse_id_token(token, nonce=login_request["nonce"])):
                raise base.build_invalid_response_error()
            # In the code flow, a provider may return every claim but `sub` from this endpoint only.
            if "userinfo_endpoint" in app.server_metadata:
                token["userinfo"] = claims  # Authlib compares its `sub` with the response's
                claims = {**app.userinfo(token=token), **claims}
        return base.ProviderIdentity(str(claims["sub"]), claims)

    def check_connection(self) -> None:
        with _convert_errors():
            app = self._create_app()
            app.fetch_jwk_set()
            try:
                app.fetch_access_token(
                    self.callback_url, code="connection-test", code_verifier="0" * 43
                )
            except AuthlibBaseError as error:
                if error.error == "invalid_grant":
                    return
                if error.error == "invalid_client":
                    raise
            raise base.build_invalid_response_error()

    def _create_app(self) -> Any:
        """Return an Authlib client that has loaded the provider's metadata."""
        if self.config.client_secret is None:
            raise base.SignOnError(
                _("The office must enter the client secret of the campus sign-in service again.")
            )
        issuer = self.config.url.removesuffix(_DISCOVERY_PATH).rstrip("/")
        app = OAuth().register(
            "oidc",
            client_id=self.config.client_id,
            client_secret=self.config.client_secret,
            server_metadata_url=issuer + _DISCOVERY_PATH,
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *self.config.scopes.split()])),
                "code_challenge_method": "S256",
                "default_timeout": base.TIMEOUT_SECONDS,
            },
        )
        metadata = app.load_server_metadata()
        if not all(metadata.get(name) for name in _REQUIRED_METADATA):
            raise base.build_invalid_response_error()
        methods = metadata.get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
        if self.config.client_secret and "client_secret_basic" not in methods:
            app.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        return app


@contextmanager
def _convert_errors() -> Iterator[None]:
    try:
        with base.convert_request_errors():
            yield
    except AuthlibBaseError as error:
        if error.error == "invalid_client":
            text = _("The campus sign-in service rejected this site's client ID or secret.")
            raise base.SignOnError(text) from None
        if error.error == "mismatching_issuer":
            raise base.build_invalid_response_error() from None
        raise base.build_rejection_error() from None
