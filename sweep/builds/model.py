"""An installed build."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Build:
    """A build that is ready to run on this machine."""

    # As the user named it.
    name: str
    # The interpreter that can import it.
    python: str
    # What that interpreter needs in its environment, such as LD_LIBRARY_PATH.
    env: dict[str, str] = field(default_factory=dict)
