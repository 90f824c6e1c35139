"""Caches attachments, on every machine that needs them. An attachment is a model's weights or an extension library."""

import hashlib
import shutil
from pathlib import Path

from sweep.builds.cache import cache_folder, replacing
from sweep.builds.source import Source
from sweep.errors import SweepError
from sweep.model.subject import Attachment


def attachments_folder() -> Path:
    return cache_folder() / "files"


def cached(attachment: Attachment) -> Path:
    """Returns the path that the attachment has in this machine's cache, whether or not it is there yet."""
    return attachments_folder() / attachment.file_name


def as_source(attachment: Attachment) -> Source:
    """Describes a cached attachment as a `Source`, so that it can be sent to nodes as a wheel is."""
    return Source(attachment.file_name, "attachment", str(cached(attachment)), attachment.digest)


def digest_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as failure:
        raise SweepError(f"{path}: cannot be read: {failure.strerror}.") from None


def attach(path: Path) -> Attachment:
    """Copies the user's file into the cache, since the original may change or move while the run goes on."""
    attachment = Attachment(path.suffix if path.suffix[1:].isalnum() else "", digest_of(path))
    copy_checked(path, cached(attachment), attachment)
    return attachment


def is_intact(path: Path, attachment: Attachment) -> bool:
    return path.is_file() and digest_of(path) == attachment.digest


def copy_checked(source: Path, target: Path, attachment: Attachment) -> None:
    """Copies a file in one step, after checking its hash. Does nothing if `target` is intact already."""
    if is_intact(target, attachment):
        return
    if digest_of(source) != attachment.digest:
        raise SweepError(f"{source} is not the file that the run began with. Restore it, or start a new run.")
    with replacing(target) as draft:
        shutil.copyfile(source, draft)
