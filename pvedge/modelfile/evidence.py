"""What `evaluate --record` stores."""

from msgspec import Struct

from pvedge.modelfile.training import Rows


class Evidence(Struct, frozen=True, kw_only=True):
    digest: str

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        yield "digest", self.digest
