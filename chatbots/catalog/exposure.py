"""Whether serving would let anyone on the network spend the teacher's money."""

from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from tutorium.chatbots.settings import ChatbotSettings, ModelSettings

_PRIVATE_NAMES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")


def parse_address(text: str) -> IPv4Address | IPv6Address | None:
    """An address, with or without the port that some proxies add."""
    text = text.strip()
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def is_loopback(host: str) -> bool:
    address = parse_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def is_paid(model: ModelSettings) -> bool:
    """Unless the teacher says, a model is free only if it has no key and a private address."""
    if model.paid is not None:
        return model.paid
    host = urlsplit(model.url.strip()).hostname or ""
    address = parse_address(host)
    private = not address.is_global if address else "." not in host or host.endswith(_PRIVATE_NAMES)
    return bool(model.key) or not private


def unguarded_spending(
    host: str, chatbots: Mapping[str, ChatbotSettings], models: Mapping[str, ModelSettings]
) -> str | None:
    """One line on why these chatbots must not be served on `host`, or None if they may."""
    if is_loopback(host):
        return None
    for key, chatbot in chatbots.items():
        main = chatbot.model or "default"
        if chatbot.access != "public" or chatbot.budget is not None or main not in models:
            continue
        for name in (main, chatbot.fallback_model):
            if name is not None and name in models and is_paid(models[name]):
                table = key if key.replace("-", "").replace("_", "").isalnum() else f'"{key}"'
                return (
                    f"anyone who can reach {host or 'this machine'} could spend without limit"
                    f" through the public chatbot {key!r}. Give it a budget: in tutorium.toml,"
                    f" under [chatbots.{table}], add `budget.tokens = 50_000_000` (a month)."
                    f" If the model costs nothing, add `paid = false` under [models.{name}]"
                )
    return None
