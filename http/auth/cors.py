"""Lets the sites in a chatbot's `allowed_origins` call its routes from a browser."""

from quart import Blueprint, Response, request

from tutorium.chatbots.chatbot import stable_id
from tutorium.http.auth.origins import is_allowed, is_named
from tutorium.http.services import Services

_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE",
    "Access-Control-Allow-Headers": (
        "Authorization, Content-Type, Idempotency-Key, Prefer, X-Class-Code, X-Requested-With"
    ),
    "Access-Control-Max-Age": "7200",
}


def allow_origins(api: Blueprint, services: Services) -> None:
    def sites() -> list[str]:
        """Those of the chatbot that the request names, or else those of any."""
        named = (request.view_args or {}).get("bot") or request.args.get("chatbot_id")
        if named:
            chatbot = services.registry.node.chatbots.get(stable_id(named))
            return list(chatbot.settings.allowed_origins) if chatbot else []
        return [site for each in services.chatbots for site in each.settings.allowed_origins]

    @api.after_request
    async def add_headers(response: Response) -> Response:
        # No `Vary` is needed without an Origin: the API's replies are never cached.
        origin = request.headers.get("Origin")
        if origin is None or not is_allowed(origin, allowed := sites()):
            return response
        headers = response.headers
        headers["Access-Control-Allow-Origin"] = origin
        headers["Access-Control-Expose-Headers"] = "Retry-After"
        headers.add("Vary", "Origin")
        if services.access.has_host_sign_in and is_named(origin, allowed):
            headers["Access-Control-Allow-Credentials"] = "true"
        if request.method == "OPTIONS":
            headers.update(_PREFLIGHT)
        return response
