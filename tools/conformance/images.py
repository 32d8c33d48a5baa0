"""Textures and surfaces for a launch, and the driver calls that make them."""

import struct
from contextlib import ExitStack
from ctypes import addressof, create_string_buffer
from dataclasses import dataclass

from redwarp.tools.cuda import Cuda

FORMATS = {
    "u8": 0x01,
    "u16": 0x02,
    "u32": 0x03,
    "s8": 0x08,
    "s16": 0x09,
    "s32": 0x0A,
    "f16": 0x10,
    "f32": 0x20,
}
ADDRESS_MODES = ("wrap", "clamp", "mirror", "border")
LAYERED, SURFACE, CUBEMAP = 1, 2, 4
READ_AS_INTEGER, NORMALIZED_COORDINATES, EXACTLY_TRILINEAR = 0x01, 0x02, 0x20
HOST_MEMORY, ARRAY_MEMORY = 1, 3

# CUDA_ARRAY3D_DESCRIPTOR, CUDA_RESOURCE_DESC and CUDA_TEXTURE_DESC
ARRAY = struct.Struct("<3Q3I4x")
RESOURCE = struct.Struct("<I4xQ128x")
SAMPLER = struct.Struct("<7I3f64x")
# CUDA_MEMCPY3D, of which only the source's type and address, the target's type and array, and the extent
COPY = struct.Struct("<32x I4x Q 40x 32x I4x 16x Q 24x 3Q")


@dataclass(frozen=True)
class Image:
    """`size` is as CUDA has it: unused extents are zero, and the depth counts layers and faces too."""

    kind: str
    channels: int
    size: tuple[int, int, int]
    # Each level's texels. More than one level makes a mipmapped array.
    levels: tuple[bytes, ...]
    flags: int = 0
    address_modes: tuple[str, ...] = ("clamp", "clamp", "clamp")
    normalized: bool = False
    linear: bool = False

    @property
    def texel_bytes(self) -> int:
        return self.channels * int(self.kind[1:]) // 8

    def extent(self, level: int) -> tuple[int, int, int]:
        width, height, depth = self.size
        slices = depth if self.flags & (LAYERED | CUBEMAP) else depth >> level
        return max(width >> level, 1), max(height >> level, 1), max(slices, 1)


def _fill(cuda: Cuda, array: int, image: Image, level: int) -> None:
    texels, (width, height, depth) = create_string_buffer(image.levels[level]), image.extent(level)
    extent = (width * image.texel_bytes, height, depth)
    cuda.Memcpy3D_v2(COPY.pack(HOST_MEMORY, addressof(texels), ARRAY_MEMORY, array, *extent))


def _create_array(cuda: Cuda, image: Image, cleanup: ExitStack) -> bytes:
    """Returns the description of the resource."""
    is_mipmapped = len(image.levels) > 1
    description = ARRAY.pack(*image.size, FORMATS[image.kind], image.channels, image.flags)
    if is_mipmapped:
        array = cuda.get("MipmappedArrayCreate", description, len(image.levels))
        cleanup.callback(cuda.MipmappedArrayDestroy, array)
        for level in range(len(image.levels)):
            _fill(cuda, cuda.get("MipmappedArrayGetLevel", array, level), image, level)
    else:
        array = cuda.get("Array3DCreate_v2", description)
        cleanup.callback(cuda.ArrayDestroy, array)
        _fill(cuda, array, image, 0)
    return RESOURCE.pack(is_mipmapped, array)


def create(cuda: Cuda, image: Image, cleanup: ExitStack) -> bytes:
    """Returns the object's handle. A border is zero, and every level may be sampled."""
    resource = _create_array(cuda, image, cleanup)
    if image.flags & SURFACE:
        handle: int = cuda.get("SurfObjectCreate", resource)
        cleanup.callback(cuda.SurfObjectDestroy, handle)
    else:
        flags = READ_AS_INTEGER | EXACTLY_TRILINEAR | NORMALIZED_COORDINATES * image.normalized
        modes = map(ADDRESS_MODES.index, image.address_modes)
        sampler = SAMPLER.pack(*modes, image.linear, flags, 1, image.linear, 0, 0, len(image.levels))
        handle = cuda.get("TexObjectCreate", resource, sampler, None)
        cleanup.callback(cuda.TexObjectDestroy, handle)
    return handle.to_bytes(8, "little")
