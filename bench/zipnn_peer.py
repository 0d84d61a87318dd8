"""ZipNN on a safetensors file: `zipnn_peer.py FILE DTYPE FOLDER`. It prints sizes and seconds as JSON.

The seconds are from the first byte read to the last one flushed, without Python's start and its imports.
"""
import json
import os
import sys
import time

from zipnn import ZipNN

source, dtype, folder = sys.argv[1:]
packed, restored = os.path.join(folder, "model.znn"), os.path.join(folder, "restored")
threads = len(os.sched_getaffinity(0))


def read(path):
    with open(path, "rb") as file:
        return file.read()


def convert(from_path, to_path, change):
    began = time.perf_counter()
    with open(to_path, "wb") as file:
        for part in change(read(from_path)):
            file.write(part)
        file.flush()
        os.fsync(file.fileno())
    return time.perf_counter() - began


def header_of(content):
    return content[: 8 + int.from_bytes(content[:8], "little")]


# The header is left as it is. ZipNN splits values into bytes by their position, so it must start at a value.
def compress(content):
    header = header_of(content)
    data = memoryview(content)[len(header) :]
    return header, ZipNN(bytearray_dtype=dtype, threads=threads).compress(data)


def decompress(content):
    header = header_of(content)
    data = memoryview(content)[len(header) :]
    return header, ZipNN(bytearray_dtype=dtype, threads=threads).decompress(data)


pack_seconds = convert(source, packed, compress)
unpack_seconds = convert(packed, restored, decompress)
if read(restored) != read(source):
    sys.exit("ZipNN does not restore the file.")
print(json.dumps({"bytes": os.path.getsize(packed), "packSeconds": pack_seconds, "unpackSeconds": unpack_seconds}))
os.remove(packed)
os.remove(restored)
