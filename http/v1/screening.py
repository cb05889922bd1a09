"""Names a request's learner in one place, and keeps photos' metadata out of what is stored."""

import jwt
from werkzeug.datastructures import Headers

from tutorium.chatbots.attachments import limits
from tutorium.chatbots.attachments.reading import DAMAGED, PictureReader, is_picture
from tutorium.core.errors import Invalid, Unavailable
from tutorium.http.v1.files import GONE, UNSEEN, bytes_of
from tutorium.responses import BadRequest, DataUrl
from tutorium.responses.server.errors import unavailable
from tutorium.responses.server.screening import Screening
from tutorium.responses.wire import Item, Json

MAX_PICTURES = limits.MAX_COUNT * limits.QUESTIONS_SHOWN  # no model is shown an older one


def _forwarded_user(headers: Headers) -> object:
    """Open WebUI sends its user's id in a header, or in a token if it has a secret to sign with.

    The key's holder may name any learner, so the signature would prove nothing more.
    """
    if (token := headers.get("X-OpenWebUI-User-Jwt")) is None:
        return headers.get("X-OpenWebUI-User-Id")
    try:
        return jwt.decode(token, options={"verify_signature": False}).get("sub")
    except jwt.PyJWTError:
        raise BadRequest("The header X-OpenWebUI-User-Jwt is not a JWT.") from None


class TutorScreening(Screening):
    def __init__(self, pictures: PictureReader) -> None:
        self._pictures = pictures

    def body(self, body: Json, headers: Headers) -> Json:
        """A response repeats its `safety_identifier`, and so says whose it is."""
        # The header comes first, since a tool's user may be able to add fields to the body.
        user = _forwarded_user(headers) or body.get("safety_identifier") or body.get("user")
        return body | {"safety_identifier": str(user)} if user else body

    async def items(self, items: list[Item]) -> list[Item]:
        """Each picture is redrawn, or else replaced by what a model would be told of it."""
        screened, room = [], MAX_PICTURES
        for item in reversed(items):
            field = "content" if item["type"] == "message" else "output"
            if isinstance(parts := item.get(field), list):
                kept = []
                for part in parts:
                    if (data := _picture_in(part)) is not None:
                        part = await self._redrawn(part, data) if room > 0 else _note(GONE)
                        room -= 1
                    kept.append(part)
                item = item | {field: kept}
            screened.append(item)
        return screened[::-1]

    async def _redrawn(self, part: Json, data: bytes) -> Json:
        try:
            if not is_picture(data):
                raise Invalid(DAMAGED)
            file = await self._pictures.read("picture", data)
        except Invalid as refusal:
            return _note(UNSEEN.format("an image", refusal))
        except Unavailable as error:
            raise unavailable(str(error)) from None
        field = "image_url" if part["type"] == "input_image" else "file_data"
        return part | {field: str(DataUrl(file.attachment.media_type, file.data))}


def _picture_in(part: object) -> bytes | None:
    """The bytes of what is, or claims to be, a picture."""
    if not isinstance(part, dict) or "type" not in part:
        return None
    is_image = part["type"] == "input_image"
    try:
        data = bytes_of(part)
    except BadRequest:
        return b"" if is_image else None
    return data if data is not None and (is_image or is_picture(data)) else None


def _note(text: str) -> Json:
    return {"type": "input_text", "text": text}
