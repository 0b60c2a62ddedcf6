"""Encodes NumPy arrays as compressed base64 text, which `scripts/unpack.js` decodes."""

import json
import zlib
from base64 import b64encode
from typing import Any

import deflate
import numpy as np
from numpy.typing import NDArray

COMPRESSION_LEVEL = 4  # higher levels take twice the time to save 5% of the size
HIGH_ENTROPY_DTYPE = np.uint16  # of the cells' quantised measured copies, whose low byte is mostly noise


def pack_array(array: NDArray[Any]) -> dict[str, Any]:
    """Return `array` as a JSON object: the name of its JavaScript type, and its compressed byte planes.

    Plane i has byte i of every little-endian element. The high bytes are mostly equal, so this byte shuffle compresses
    better. An array of strings has one plane, of JSON.
    """
    if array.dtype.kind == "U":
        return {"arrayType": "text", "bytePlanes": [_compress_to_base64(json.dumps(array.tolist()).encode())]}
    is_high_entropy = array.dtype == HIGH_ENTROPY_DTYPE
    if not is_high_entropy and array.dtype.kind != "f":
        array = _downcast_integers(array)
    little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    planes = little_endian.view(np.uint8).reshape(-1, array.itemsize).T
    encoded_planes = [
        _compress_to_base64(plane.tobytes(), is_huffman_only=is_high_entropy and index == 0)
        for index, plane in enumerate(planes)
    ]
    return {"arrayType": f"{array.dtype.name.title()}Array", "bytePlanes": encoded_planes}


def _downcast_integers(integers: NDArray[Any]) -> NDArray[Any]:
    """Return `integers` in the smallest signed dtype that holds them. Beyond int32 it is float64, to avoid BigInt."""
    max_magnitude = max(-int(integers.min(initial=0)), int(integers.max(initial=0)))
    sufficient_dtypes = (dtype for dtype in (np.int8, np.int16, np.int32) if max_magnitude <= np.iinfo(dtype).max)
    return integers.astype(next(sufficient_dtypes, float))


def _compress_to_base64(data: bytes, is_huffman_only: bool = False) -> str:
    """Return `data` as a base64 zlib stream. Noise has few repeats, so Huffman coding alone is faster and smaller."""
    if not is_huffman_only:
        return b64encode(deflate.zlib_compress(data, COMPRESSION_LEVEL)).decode()
    compressor = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return b64encode(compressor.compress(data) + compressor.flush()).decode()
