"""Members of a zip file, each readable alone, so that workers need not read its directory."""

import struct
import zipfile
import zlib
from typing import IO, NamedTuple

from .. import limits
from ..errors import BadInput
from .reader import Source

_STORED, _DEFLATE, _ZSTD = 0, 8, 93
_LOCAL_HEADER = struct.Struct("<4s22xHH")


class Member(NamedTuple):
    name: str
    offset: int
    method: int
    packed_size: int
    size: int
    crc: int


def members(source: Source) -> dict[str, Member]:
    """By name. Of members that share one, as after a retry, the last counts."""
    try:
        with zipfile.ZipFile(source.path) as archive:
            return {
                m.filename: Member(
                    m.filename,
                    m.header_offset,
                    m.compress_type,
                    m.compress_size,
                    m.file_size,
                    m.CRC,
                )
                for m in archive.infolist()
            }
    except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error) as error:
        raise source.refusal("", _damaged(error)) from None


def content(file: IO[bytes], member: Member) -> bytes:
    """Never more than the member's stated size, whatever its data would expand to."""
    if max(member.size, member.packed_size) > limits.MEMBER_BYTES:
        raise limits.too_large("the member, decompressed,")
    if member.offset < 0:
        raise _damaged("a member lies before its start")
    file.seek(member.offset)
    local = file.read(_LOCAL_HEADER.size).ljust(_LOCAL_HEADER.size)
    magic, name_size, extra_size = _LOCAL_HEADER.unpack(local)
    if magic != b"PK\x03\x04":
        raise _damaged("a member is not where its directory says")
    file.seek(name_size + extra_size, 1)
    data = _expanded(file.read(member.packed_size), member.method, member.size + 1)
    if len(data) != member.size or zlib.crc32(data) != member.crc:
        raise _damaged("a member does not match its checksum")
    return data


def _expanded(packed: bytes, method: int, most: int) -> bytes:
    if method == _STORED:
        return packed
    if method == _DEFLATE:
        try:
            return zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, most)
        except zlib.error as error:
            raise _damaged(error) from None
    if method != _ZSTD:
        raise BadInput(f"zip method {method} is not supported. Use deflate or zstd.")
    import zstandard

    try:
        reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        return reader.read(most)
    except zstandard.ZstdError as error:
        raise _damaged(error) from None


def _damaged(cause: object) -> BadInput:
    return BadInput(f"the zip archive is damaged or cut short ({cause}). Copy it again.")
