"""What every job reports beside its answer."""

from dataclasses import dataclass, field, fields
from typing import Any

from ._display import Displayed


@dataclass(frozen=True, eq=False, kw_only=True)
class Notes(Displayed):
    statistics: dict[str, float] = field(default_factory=dict, compare=False, repr=False)
    """The times and counts that `--stats` prints, such as `conflicts`."""
    warnings: list[str] = field(default_factory=list, compare=False)
    """What a user should know about this answer. They are logged too."""
    proof_error: str | None = field(default=None, compare=False)
    """Why the certificate could not be written. The answer holds all the same."""

    def _notes(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Notes)}
