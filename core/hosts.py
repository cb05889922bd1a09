"""What kind of place a host name or a network address is."""

from ipaddress import IPv4Address, IPv6Address, ip_address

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


def is_private(host: str) -> bool:
    address = parse_address(host)
    return not address.is_global if address else "." not in host or host.endswith(_PRIVATE_NAMES)
