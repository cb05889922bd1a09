"""Email addresses, as they are stored and compared."""

from email.errors import MessageError
from email.headerregistry import Address
from email.utils import getaddresses


def email_address(text: str) -> str | None:
    """The one address in `ada@example.edu` or `Ada <Ada@Example.edu>`, in lower case."""
    found = [address for _, address in getaddresses([text.strip()]) if "@" in address]
    # Lowering other letters could make two addresses one: the Kelvin sign becomes a k.
    if len(found) != 1 or not found[0].isascii():
        return None
    try:
        return Address(addr_spec=found[0]).addr_spec.lower()
    except (MessageError, ValueError, IndexError, AttributeError):
        return None
