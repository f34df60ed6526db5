"""Reading a ZIP in place, in bounded memory."""

import zipfile
import zlib

# What zipfile raises on damaged input; NotImplementedError is a RuntimeError.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)

# zipfile inflates the other methods without a bound, or not at all.
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def unpacked_bytes(archive: zipfile.ZipFile) -> int:
    """What all members come to, by the ZIP's own directory."""
    return sum(member.file_size for member in archive.infolist())


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """As `archive.read`, which would inflate gigabytes of a member that understates its size."""
    with archive.open(member) as file:
        return file.read(member.file_size + 1)
