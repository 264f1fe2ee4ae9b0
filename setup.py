"""Compiles every Cython module under the two source roots. `build_ext -i` rebuilds only what changed."""

import os
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

ROOTS = ["compat", "kernels"]
JOBS = os.cpu_count() or 1


def extension(root: str, path: Path) -> Extension:
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    computes = name.startswith("sdcz_kernels.cpu.")
    threads = ["-fopenmp"] if computes else []
    cpp = ["-std=c++17"] if "language = c++" in path.read_text() else []
    return Extension(
        name,
        [str(path)],
        include_dirs=[numpy.get_include(), *ROOTS],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"), ("CYTHON_CCOMPLEX", "0")],
        extra_compile_args=["-O3" if computes else "-O1", "-g0", *threads, *cpp],
        extra_link_args=threads,
    )


if __name__ == "__main__":
    setup(
        name="sdcz",
        package_dir={"sdcz": "compat/sdcz", "sdcz_kernels": "kernels/sdcz_kernels"},
        packages=["sdcz", "sdcz_kernels"],
        ext_modules=cythonize(
            [extension(root, path) for root in ROOTS for path in sorted(Path(root).rglob("*.pyx"))],
            include_path=ROOTS,
            build_dir="build/cython",
            nthreads=JOBS,
            compiler_directives={"language_level": 3, "cdivision": True},
        ),
        options={"build_ext": {"parallel": JOBS}},
    )
