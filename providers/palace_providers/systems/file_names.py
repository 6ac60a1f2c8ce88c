"""File names made of any text, that are safe on every system and valid as names of skills."""

import hashlib
import re
import unicodedata

LONGEST = 64


def slug(text: str) -> str:
    """Lower-case letters and digits, with single hyphens between. It may be empty."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    name = "-".join(re.findall("[a-z0-9]+", "".join(letters).casefold()))[:LONGEST].rstrip("-")
    is_windows_device = re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name)
    return f"{name}-1" if is_windows_device else name


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def distinct(name: str, identity: str) -> str:
    """The name with an ending that only this identity gets."""
    return slug(f"{slug(name)[: LONGEST - 9]}-{digest(identity)[:8]}")


def name_from(text: str) -> str:
    """A valid name. Letters that it cannot hold, such as Chinese, still keep two names apart."""
    name = slug(text)
    if name and all(slug(c) for c in text if c.isalnum()):
        return name
    return distinct(name or "skill", text)
