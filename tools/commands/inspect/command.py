"""Shows what GPU code a file and its libraries hold, what they need, and whether it will run.
The file is an executable, a shared library, an object file, a fatbinary, a cubin or PTX.
Nothing is run or compiled, and NVIDIA's own libraries are never opened.
The exit status is 0 whatever the verdict, and 1 for a damaged file or invalid PTX.

examples:
  redwarp inspect ./program
  LD_LIBRARY_PATH=lib redwarp inspect bin/program --target gfx1030
  redwarp inspect libkernels.so --json
"""

import argparse
from pathlib import Path

from redwarp.errors import InvalidPtx
from redwarp.recompile.targets import find_target
from redwarp.terminal import printable
from redwarp.tools.cli.options import (
    add_file_argument,
    add_json_option,
    add_prefer_option,
    add_target_option,
    blaming,
    chosen_target,
)
from redwarp.tools.cli.output import count, format_size, print_json, print_table
from redwarp.tools.commands.inspect.verdict import Description, Inspection

KIND_NAMES = {"ptx": "PTX", "cubin": "cubin", "lto": "LTO IR", "other": "unknown"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_file_argument(parser)
    add_target_option(parser)
    add_prefer_option(parser)
    add_json_option(parser)


def main(options: argparse.Namespace) -> int:
    inspection = Inspection(find_target(chosen_target(options)), options.prefer == "sass")
    description = inspection.describe(options.file)
    if options.json:
        print_json(description)
    else:
        _print(description)
    for module in description["modules"]:
        for kernel in module["kernels"]:
            if not kernel["is_valid"]:
                with blaming(Path(module["file"])):
                    raise InvalidPtx(kernel["refused"])
    return 0


def _print(description: Description) -> None:
    modules = description["modules"]
    kernels = sum(len(module["kernels"]) for module in modules)
    contents = f"{count(kernels, 'kernel')} in {count(len(modules), 'module')}" if modules else "no GPU code"
    print(printable(f"{description['file']}: {description['kind']} with {contents}"))
    if followed := description["registrations_followed"]:
        print(f"Its start-up code registers {count(followed, 'image')}")
    for number, module in enumerate(modules, start=1):
        place = "" if module["file"] == description["file"] else f", in {module['file']}"
        link = ", linked with -rdc=true" if module["is_device_link"] else ""
        print("\n" + printable(f"Module {number}{place}{link}"))
        _print_module(module)
    _print_libraries(description)
    if description["lacking"]:
        print("\nWhat redwarp lacks")
        print_table(map(_lack_row, description["lacking"]), indent="  ")
    print("\n" + printable(f"Will it run? {description['verdict'].capitalize()}: {description['reason']}."))


def _print_module(module: Description) -> None:
    print_table(map(_image_row, module["images"]), indent="  ")
    if module["refused"]:
        print(printable(f"  refused  {module['refused']}"))
    for kernel in module["kernels"]:
        state = "refused" if kernel["refused"] else "lifted" if kernel["lifted"] else "ok"
        print(printable(f"  {state:<7}  {kernel['demangled']}"))
        if kernel["refused"]:
            print(printable(f"           {kernel['refused']}"))


def _print_libraries(description: Description) -> None:
    with_code = {module["file"] for module in description["modules"]}
    libraries = description["libraries"]
    notable = [one for one in libraries if one["status"] != "scanned" or one["path"] in with_code]
    if notable:
        print("\nLibraries")
        print_table(((one["status"], one["name"], one["note"]) for one in notable), indent="  ")
    if notable and len(notable) < len(libraries):
        print(f"  and {len(libraries) - len(notable):,} without GPU code")


def _image_row(image: Description) -> tuple[str, ...]:
    compression = "" if image["compression"] == "none" else f"stored with {image['compression']}"
    return f"{KIND_NAMES[image['kind']]:<7}", image["target"], format_size(image["size_bytes"]), compression


def _lack_row(lack: Description) -> tuple[str, ...]:
    return f"{Path(lack['file']).name} {lack['how']}", lack["name"], lack["reason"]
