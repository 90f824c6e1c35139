"""What every Parquet file of one run has in common. It goes to the workers, so it imports next to nothing."""

from datetime import datetime
from typing import NamedTuple


class FileForm(NamedTuple):
    # A run is resumed in its own format, so that all its files have the same columns.
    version: int
    sweep_id: str
    shard: tuple[int, int]
    # The column `started`.
    started: datetime

    @property
    def metadata(self) -> dict[bytes, bytes]:
        """By this, a file that has strayed into another run's folder can be told from that run's own."""
        return {
            b"sweep.format_version": str(self.version).encode(),
            b"sweep.sweep_id": self.sweep_id.encode(),
            b"sweep.shard": "{}/{}".format(*self.shard).encode(),
        }
