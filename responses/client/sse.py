"""Server-sent events, framed on bytes.

Working on bytes leaves a character that is split across reads whole, and U+2028 or U+0085 in the
data is no line break. Event names are dropped: both protocols repeat them in the data.

httpx-sse 0.4.3 is not used: it loses the event after a byte order mark, sets no limit on an event's
size, and takes twice as long.
"""

from tutorium.responses.client.faults import cut_short

MAX_EVENT_BYTES = 16 * 1024 * 1024


class EventFramer:
    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytes] = []
        self._size = 0
        self._after_cr = False
        self._at_start = True

    def feed(self, piece: bytes) -> list[bytes]:
        """The data of each event that `piece` completes."""
        if not piece:
            return []
        if self._after_cr:
            piece = piece.removeprefix(b"\n")
        self._after_cr = piece.endswith(b"\r")
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = piece.split(b"\n")
        rest = lines.pop()
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        self._line += rest
        if lines and self._at_start:
            lines[0] = lines[0].removeprefix(b"\xef\xbb\xbf")
            self._at_start = False

        events, data = [], self._data
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[5:].removeprefix(b" "))
                self._size += len(line)
            elif data and not line:
                events.append(b"\n".join(data))
                data.clear()
                self._size = 0
        if self._size + len(self._line) > MAX_EVENT_BYTES:
            raise cut_short(f"an event is larger than {MAX_EVENT_BYTES} bytes")
        return events
