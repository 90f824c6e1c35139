"""Keeps the specs' attachments (weights and compiled libraries) in a run folder, so that it needs nothing else."""

from collections.abc import Iterable

from sweep.builds.attachments import cached, copy_checked, is_intact
from sweep.errors import SweepError
from sweep.model.subject import Attachment
from sweep.store.folder import replace_file, reporting_write_errors
from sweep.store.location import Location, on_disk

FILES = "files"


def keep_attachments(folder: Location, attachments: Iterable[Attachment]) -> None:
    with reporting_write_errors(folder / FILES):
        for attachment in attachments:
            replace_file(folder, f"{FILES}/{attachment.file_name}", cached(attachment).read_bytes())


def restore_attachments(folder: Location, attachments: Iterable[Attachment]) -> None:
    """Copies attachments from the folder into this machine's cache, where probes look for them."""
    for attachment in attachments:
        if not is_intact(cached(attachment), attachment):
            if not (kept := folder / FILES / attachment.file_name).is_file():
                raise SweepError(f"{kept} is missing. Restore it, or start a new run.")
            copy_checked(on_disk(kept), cached(attachment), attachment)
