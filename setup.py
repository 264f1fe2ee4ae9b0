"""Runs the generator, then compiles every Cython module. `build_ext -i` rebuilds only what changed."""

import os
import sys
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

sys.path.insert(0, str(Path(__file__).resolve().parent))

from generator.declarations import SpecError
from generator.generate import generate

ROOTS = ["compat", "kernels"]
JOBS = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
CPU_KERNELS = "sdcz_kernels.cpu."


class Build(build_ext):
    """Gives the CPU kernels OpenMP where the compiler has it."""

    def build_extensions(self) -> None:
        if self.has_openmp():
            for each in self.extensions:
                if each.name.startswith(CPU_KERNELS):
                    each.extra_compile_args.append("-fopenmp")
                    each.extra_link_args.append("-fopenmp")
        else:
            self.warn("the compiler has no OpenMP, so the CPU backend will use one thread")
        super().build_extensions()

    def has_openmp(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text("#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n")
            try:
                objects = self.compiler.compile([str(source)], output_dir=folder, extra_postargs=["-fopenmp"])
                self.compiler.link_executable(objects, "probe", output_dir=folder, extra_postargs=["-fopenmp"])
            except (CompileError, LinkError):
                return False
        return True


def extension(root: str, path: Path) -> Extension:
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    # Python's own -O3 -g takes four times as long, and gains nothing outside the kernels.
    level = "-O3" if name.startswith(CPU_KERNELS) else "-O1"
    cpp = ["-std=c++17"] if "language = c++" in path.read_text(encoding="utf-8") else []
    return Extension(
        name,
        [str(path)],
        depends=[str(header) for header in path.parent.glob("src/*.h") if cpp],
        include_dirs=[numpy.get_include(), *ROOTS],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"), ("CYTHON_CCOMPLEX", "0")],
        extra_compile_args=[level, "-g0", *cpp],
    )


if __name__ == "__main__":
    try:
        generate()
    except SpecError as error:
        sys.exit(str(error))
    setup(
        package_dir={"sdcz": "compat/sdcz", "sdcz_kernels": "kernels/sdcz_kernels"},
        packages=[package for root in ROOTS for package in find_packages(root)],
        package_data={"": ["*.pyi", "py.typed"], "sdcz_kernels.cuda": ["src/**/*"]},
        include_package_data=False,
        ext_modules=cythonize(
            [extension(root, path) for root in ROOTS for path in sorted(Path(root).rglob("*.pyx"))],
            include_path=ROOTS,
            build_dir="build/cython",
            nthreads=JOBS,
            compiler_directives={"language_level": 3, "cdivision": True, "auto_pickle": False},
        ),
        cmdclass={"build_ext": Build},
        options={"build_ext": {"parallel": JOBS}},
    )
