"""Which network address a request comes from, behind proxies too."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_network

from tutorium.core.hosts import parse_address

LOOPBACK = ("127.0.0.0/8", "::1")

Network = IPv4Network | IPv6Network


def networks(written: Iterable[str]) -> list[Network]:
    try:
        return [ip_network(each.strip(), strict=False) for each in written]
    except ValueError as error:
        raise ValueError(f"`trusted_proxies`: {error}") from None


def client_address(peer: str, forwarded_for: str, trusted: Sequence[Network]) -> str:
    """The nearest hop that is not a trusted proxy. Anything before it is the client's own word.

    One IPv6 subscriber has a whole /64 to choose from, so that counts as one address.
    """
    address = parse_address(peer)
    for hop in reversed(forwarded_for.split(",")):
        if address is None or not any(address in network for network in trusted):
            break
        if (earlier := parse_address(hop)) is None:
            break
        address = earlier
    if isinstance(address, IPv6Address):
        return f"{IPv6Address(int(address) >> 64 << 64)}/64"
    return str(address or peer)
