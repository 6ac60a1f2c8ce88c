"""What `Palace.profile` returns."""

from collections.abc import Iterable
from datetime import tzinfo

from palace_core.context.quoting import SHORT_ID, quote
from palace_core.model import Memory


class Profile(list[Memory]):
    """Its lines, the most vital first. Each names its source in `derived_from`."""

    def __init__(self, lines: Iterable[Memory], zone: tzinfo) -> None:
        super().__init__(lines)
        self._zone = zone

    @property
    def text(self) -> str:
        """For a person: each line with its id, date and topic."""
        return "\n".join(
            f"{line.id[:SHORT_ID]}  {line.at.astimezone(self._zone).date()}  "
            f"{line.data.get('topic', line.kind):<10}  {quote(line.text)}"
            for line in self
        )

    def __str__(self) -> str:
        return self.text
