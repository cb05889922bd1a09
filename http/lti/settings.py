"""An `[lti.NAME]` table: one registration with an LMS. docs/lti.md explains it."""

from urllib.parse import urlsplit

from tutorium.chatbots.settings import SettingsTable
from tutorium.db.access import LmsCourse

ANY_DEPLOYMENT = "*"


class LtiSettings(SettingsTable, frozen=True, kw_only=True):
    issuer: str
    # Canvas's ids and Moodle's deployments are digits, which people write without quotes.
    client_id: str | int
    deployments: tuple[str | int, ...]
    auth_url: str
    jwks_url: str
    courses: dict[str, str | tuple[str, ...]] = {}  # the LMS's context id, to its chatbots
    origins: tuple[str, ...] = ()  # of the LMS's pages, where they are not the issuer's
    make_tutors: bool = False  # whether an instructor's launch from another course makes its tutor

    def __post_init__(self) -> None:
        addresses = [("auth_url", self.auth_url), ("jwks_url", self.jwks_url)]
        for name, address in [*addresses, *(("origins", each) for each in self.origins)]:
            parts = urlsplit(address)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError(f"`{name}` must start with https:// and a host's name")
        if not self.deployments:
            raise ValueError("`deployments` needs at least one deployment id")

    def chatbots_of(self, course: str) -> tuple[str, ...]:
        named = self.courses.get(course, ())
        return (named,) if isinstance(named, str) else named

    def is_deployed_as(self, deployment: str) -> bool:
        return not {deployment, ANY_DEPLOYMENT}.isdisjoint(map(str, self.deployments))

    def has(self, course: LmsCourse) -> bool:
        is_registration = (self.issuer, str(self.client_id)) == (course.issuer, course.client_id)
        return is_registration and self.is_deployed_as(course.deployment)

    @property
    def page_origins(self) -> list[str]:
        known = map(urlsplit, (*self.origins, self.issuer, self.auth_url))
        found = (f"{each.scheme}://{each.netloc}" for each in known if each.netloc)
        return list(dict.fromkeys(found))
