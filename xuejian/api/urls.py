"""Version 1 of the API: its routes, and the conversion of exceptions to error responses."""

from collections import defaultdict

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError

from xuejian.api.authentication import BearerToken
from xuejian.api.errors import ApiError, ErrorCode
from xuejian.api.views import credit_warnings, forecasts, identity, participation, results, uploads

api = NinjaAPI(
    title="Xuejian API",
    version="1",
    description="A token sees and may do what its owner does on the pages.",
    urls_namespace="api",
    auth=BearerToken(),
    docs=Swagger({"validatorUrl": None}),
)
for module in (identity, results, participation, forecasts, credit_warnings, uploads):
    api.add_router("", module.router)


@api.exception_handler(ApiError)
def handle_api_error(_request: HttpRequest, error: ApiError) -> HttpResponse:
    return error.build_response()


@api.exception_handler(ValidationError)
def handle_validation_error(_request: HttpRequest, error: ValidationError) -> HttpResponse:
    fields = defaultdict(list)
    for item in error.errors:
        # A location is the source, the view's argument, and then the path to the value.
        name = ".".join(map(str, item["loc"][2:])) or str(item["loc"][-1])
        fields[name].append(item["msg"])
    return ApiError(ErrorCode.INVALID_PARAMETERS, fields=fields).build_response()


def _register_error_code(exception_class: type[Exception], code: ErrorCode) -> None:
    api.add_exception_handler(exception_class, lambda *_args: ApiError(code).build_response())


_register_error_code(AuthenticationError, ErrorCode.INVALID_TOKEN)
_register_error_code(PermissionDenied, ErrorCode.PERMISSION_DENIED)
_register_error_code(Http404, ErrorCode.NOT_FOUND)
_register_error_code(HttpError, ErrorCode.BAD_REQUEST)

urlpatterns, _library_name, app_name = api.urls
for view in filter(None, (pattern.callback for pattern in urlpatterns)):
    login_not_required(view)  # it marks the view in place; `BearerToken` guards it
