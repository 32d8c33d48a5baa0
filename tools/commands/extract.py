"""Writes out the PTX and the cubins in a file, decompressed, and prints their paths.
They are named FILE.N.TARGET.ptx and FILE.N.TARGET.cubin, where N counts the fatbinaries.
A cubin that can be decoded also gets a listing, FILE.N.TARGET.sass.

example:
  redwarp extract ./program -o images
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from redwarp.errors import NoTranslatableCode, RedwarpError
from redwarp.interceptor.scan.files import FoundModule, scan_file
from redwarp.ptx import cubin
from redwarp.sass.listing import listing
from redwarp.tools.cli.options import add_file_argument, blaming
from redwarp.tools.cli.output import Folder


def configure(parser: argparse.ArgumentParser) -> None:
    add_file_argument(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write to"
    )


def main(options: argparse.Namespace) -> int:
    path = options.file
    containers = [container for found in scan_file(path).modules for container in _containers(found)]
    folder = Folder(options.output)
    with blaming(path):
        for number, images in enumerate(containers, start=1):
            for target, kind, content in images:
                folder.write(f"{path.stem}.{number}", f".{target}.{kind}", content)
                if kind == "cubin" and (text := _listing(content)):
                    folder.write(f"{path.stem}.{number}", f".{target}.sass", text.encode())
    if not folder.names:
        raise RedwarpError(f"{path}: it holds no PTX and no cubin to extract")
    return 0


def _listing(image: bytes) -> str:
    try:
        return listing(image)
    except NoTranslatableCode:  # of another generation
        return ""


def _containers(found: FoundModule) -> Iterator[Iterator[tuple[str, str, bytes]]]:
    """For each container, its images' targets, kinds and contents, which are unpacked one at a time."""
    for fatbin in (*found.own_fatbins(), *found.linked):
        entries = [entry for entry in fatbin.entries if entry.kind in ("ptx", "cubin")]
        yield ((entry.target, entry.kind, entry.payload()) for entry in entries)
    if found.text_name:
        yield iter([(f"sm_{found.load().target}", "ptx", found.bare_image)])
    elif found.bare_image:
        read = cubin.read_cubin(found.bare_image)
        images = [("cubin", found.bare_image), *(("ptx", text) for text in read.ptx)]
        yield ((f"sm_{read.arch}", kind, content) for kind, content in images)
