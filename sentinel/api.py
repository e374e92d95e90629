"""The HTTP API. Each router is mounted behind the one permission that it needs."""

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError
from ninja.security import HttpBearer

from monitoring import api as monitoring
from monitoring.engine.errors import Refusal
from monitoring.throttling import RateLimit
from review import api as review
from sentinel.models import Token, User


class Bearer(HttpBearer):
    def __init__(self, permission: str) -> None:
        super().__init__()
        self.permission = permission

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := Token.owner(token):
            if not user.has_perm(self.permission):
                raise HttpError(403, f"The role “{user.role}” may not do this.")
            request.user = user
        return user


api = NinjaAPI(title="Sentinel", version="1", docs_url=None, urls_namespace="api", throttle=RateLimit())
api.add_router("", monitoring.reading, auth=Bearer("sentinel.read"))
api.add_router("", monitoring.feeding, auth=Bearer("sentinel.feed"))
api.add_router("", review.reading, auth=Bearer("sentinel.read"))
api.add_router("", review.labelling, auth=Bearer("sentinel.label"))
api.add_router("", review.exporting, auth=Bearer("sentinel.administer"))


@api.exception_handler(Refusal)
def refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return api.create_response(request, {"detail": str(refusal)}, status=400)
