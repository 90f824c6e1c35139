"""Holds what all the Parquet files of one run have in common. Workers import this, so it imports next to nothing."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sweep.store import FORMAT_VERSION


class FileForm(NamedTuple):
    """Marks a file as one run's own, so that a file that has strayed into another run's folder is noticed."""

    sweep_id: str
    shard: tuple[int, int]
    # This is the value of the column `started`.
    started: datetime

    def metadata(self, version: int = FORMAT_VERSION) -> dict[bytes, bytes]:
        """Returns the keys and values that go into the footer of each Parquet file."""
        return {
            b"sweep.format_version": str(version).encode(),
            b"sweep.sweep_id": self.sweep_id.encode(),
            b"sweep.shard": "{}/{}".format(*self.shard).encode(),
        }

    def version_of(self, metadata: Mapping[bytes, bytes] | None) -> int | None:
        """Returns the format version of a file with this metadata, or None if the file belongs to another run."""
        marks = (metadata or {}).items()
        return next((n for n in range(1, FORMAT_VERSION + 1) if self.metadata(n).items() <= marks), None)
