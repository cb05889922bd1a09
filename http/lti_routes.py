"""The routes of an LTI 1.3 launch."""

from quart import Blueprint

from tutorium.http.services import Services


def lti_routes(services: Services) -> Blueprint:
    return Blueprint("lti", __name__, url_prefix="/lti")
