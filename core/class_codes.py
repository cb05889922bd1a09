"""Class codes that Tutorium makes up."""

import secrets

_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is mistaken for another on a slide
_LENGTH = 8  # about 40 bits, against 60 guesses a minute


def class_code_from(random: bytes) -> str:
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in random[:_LENGTH])


def new_class_code() -> str:
    return class_code_from(secrets.token_bytes(_LENGTH))
