"""The smallest agent. Run it, and point any OpenAI client at http://127.0.0.1:8088."""

from tutorium.responses import Context, Server, Stream


async def echo(context: Context, stream: Stream) -> None:
    await stream.text(f"You said: {context.text}")


if __name__ == "__main__":
    Server(echo).run()
