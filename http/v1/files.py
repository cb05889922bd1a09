"""The pictures and files in a request's messages, as attachments.

No address is ever fetched. A picture that cannot be shown fails no request, since a chat client
sends it again with every later message: the model is told why, and to say so.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import UNSET
from msgspec.structs import replace

from tutorium.chatbots.attachments import limits
from tutorium.chatbots.attachments.intake import AttachmentIntake
from tutorium.chatbots.attachments.reading import DAMAGED, is_picture
from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Invalid
from tutorium.core.records import Body, Text
from tutorium.db.attachments import File
from tutorium.http.v1.input import Asking
from tutorium.responses import BadRequest
from tutorium.responses.server.codec import DataUrl
from tutorium.responses.wire import Json

_NOT_INLINE = "It came as an address, and this tutor takes only data URLs."
UNSEEN = "[The user attached {}, which you cannot see. {} Say so.]"
GONE = "[An attached file is no longer shown.]"


def bytes_of(part: Json) -> bytes | None:
    """Of a picture or a file that came inline. Raises `BadRequest`."""
    url = None
    if part["type"] == "input_image":
        url = DataUrl.parse(part.get("image_url") or "")
    elif part["type"] == "input_file" and (given := part.get("file_data")):
        url = DataUrl.parse(given) or DataUrl.parse(f"data:;base64,{given}")
    return url.data if url else None


@dataclass
class Files:
    """Reads those of one request."""

    intake: AttachmentIntake
    chatbot: Chatbot
    read: list[File] = field(default_factory=list)  # to store with the conversation

    async def question(self, asking: Asking) -> Text | None:
        if asking.text is None:
            return None
        parts = asking.files.get(len(asking.history), ())
        return await self._with(Text("user", asking.text), parts, is_new=True)

    async def history(self, asking: Asking) -> list[Body]:
        """Only the files that a model may still be shown are read."""
        bodies = list(asking.history)
        questions = [
            (n, b) for n, b in enumerate(bodies) if isinstance(b, Text) and b.role == "user"
        ]
        for age, (index, body) in enumerate(reversed(questions), asking.text is not None):
            if index in asking.files and age < limits.QUESTIONS_SHOWN:
                bodies[index] = await self._with(body, asking.files[index], is_new=False)
            elif index in asking.files:
                bodies[index] = replace(body, text=f"{body.text}\n{GONE}".strip())
        return bodies

    async def _with(self, message: Text, parts: Sequence[Json], *, is_new: bool) -> Text:
        lines, files = [message.text], []
        for number, part in enumerate(parts):
            is_image = part["type"] == "input_image"
            try:
                if number >= limits.MAX_COUNT:
                    raise Invalid(limits.TOO_MANY)
                files.append(await self._read(part))
            except (Invalid, BadRequest) as refusal:
                if is_new and not is_image:
                    raise BadRequest(str(refusal), param="input") from None
                lines.append(UNSEEN.format("an image" if is_image else "a file", refusal))
        attachments = tuple(each.attachment for each in files)
        if is_new and (texts := [each for each in attachments if not each.is_picture]):
            self.intake.check(self.chatbot, texts)
        self.read += files
        text = "\n".join(filter(None, dict.fromkeys(lines)))
        return replace(message, text=text, attachments=attachments or UNSET)

    async def _read(self, part: Json) -> File:
        if (data := bytes_of(part)) is None:
            raise Invalid(_NOT_INLINE)
        if part["type"] == "input_file":
            return await self.intake.read(self.chatbot, part.get("filename") or "", data)
        if not is_picture(data):
            raise Invalid(DAMAGED)
        return await self.intake.read(self.chatbot, "picture", data)
