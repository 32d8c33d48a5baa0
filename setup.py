"""Maps the top-level folders into the `redwarp` package and builds their C libraries."""

import sys
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
sys.path.insert(0, str(ROOT))
import build_native  # noqa: E402
from redwarp.version import FOLDERS, STAMP_NAME, describe_sources  # noqa: E402


class BuildWithLibraries(build_py):
    def run(self) -> None:
        super().run()
        build_native.build_all(ROOT if self.editable_mode else Path(self.build_lib, "redwarp"))
        if not self.editable_mode:
            Path(self.build_lib, "redwarp", STAMP_NAME).write_text(describe_sources(ROOT))


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        # The libraries use no Python API, so one wheel serves every Python 3.
        return "py3", "none", "manylinux_2_17_x86_64"


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    packages=["redwarp"]
    + [f"redwarp.{folder}" for folder in FOLDERS]
    + [f"redwarp.{folder}.{inner}" for folder in FOLDERS for inner in find_packages(folder)],
    package_dir={"redwarp": "redwarp"} | {f"redwarp.{folder}": folder for folder in FOLDERS},
    package_data={
        "redwarp": ["py.typed"],
        "redwarp.recompile": ["device/*"],
        "redwarp.tools.benchmarks": ["*.c", "*.cu"],
        "redwarp.tools.benchmarks.llama": ["*.h"],
        "redwarp.tools.benchmarks.kernels": ["sources/*"],
    },
    include_package_data=False,
    cmdclass={"build_py": BuildWithLibraries, "bdist_wheel": WheelForAnyPython},
    distclass=NativeDistribution,
)
