"""The sections and fields of docs/trace-format.md, by the libraries that calltap links to."""

from __future__ import annotations

import ctypes
import struct
from typing import Iterator

RUN, DEFINITIONS, SNAPSHOT, EVENTS = 1, 2, 3, 4

ZSTD, XXHASH = ctypes.CDLL("libzstd.so.1"), ctypes.CDLL("libxxhash.so.0")
ZSTD.ZSTD_compress.restype = ctypes.c_size_t
XXHASH.XXH3_64bits_withSeed.restype = ctypes.c_uint64


def checksum(data: bytes, seed: int = 0) -> int:
    return int(XXHASH.XXH3_64bits_withSeed(data, ctypes.c_size_t(len(data)), ctypes.c_uint64(seed)))


def section(kind: int, body: bytes) -> bytes:
    room = ctypes.create_string_buffer(2 * len(body) + 1024)
    sizes = ctypes.c_size_t(len(room)), ctypes.c_size_t(len(body))
    size = ZSTD.ZSTD_compress(room, sizes[0], body, sizes[1], 1)
    stored, header = room.raw[:size], struct.pack("<4I", kind, 1, size, len(body))
    return header + struct.pack("<Q", checksum(stored, checksum(header))) + stored


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag: int, value: bytes) -> bytes:
    return varint(tag << 3 | 2) + varint(len(value)) + value


def sections(trace: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The kind, the offset and the unpacked body of each section of a sound trace."""
    offset = 16
    while offset < len(trace):
        kind, packing, stored_size, size = struct.unpack_from("<4I", trace, offset)
        body = trace[offset + 24:][:stored_size]
        if packing:
            room = ctypes.create_string_buffer(size)
            ZSTD.ZSTD_decompress(room, ctypes.c_size_t(size), body, ctypes.c_size_t(stored_size))
            body = room.raw
        yield kind, offset, body
        offset += 24 + stored_size


def take_varint(source: Iterator[int]) -> int:
    byte = next(source, 0)
    return byte if byte < 128 else byte & 127 | take_varint(source) << 7


def fields(message: bytes, tag: int) -> Iterator[bytes]:
    """The values of a length-delimited field."""
    source = iter(message)
    while key := take_varint(source):
        number = take_varint(source)
        value = bytes(next(source) for _ in range(number if key & 7 == 2 else 0))
        if key == tag << 3 | 2:
            yield value
