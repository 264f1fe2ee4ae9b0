"""cuBLAS's batched routines and cuSOLVER's LU."""

from functools import partial
from typing import Any

from benchmarks.cases import Case
from benchmarks.contests import Action
from benchmarks.peers.libraries import Library

_CUBLAS = {
    "cublasCreate_v2": "p",
    "cublasDestroy_v2": "p",
    "cublasSetStream_v2": "pp",
    "cublas<t>getrfBatched": "pipippi",
    "cublas<t>getriBatched": "pipippipi",
    "cublas<t>gelsBatched": "piiiipipippi",
    "cublas<t>gemvBatched": "piiippipippii",
}
_CUSOLVER = {
    "cusolverDnCreate": "p",
    "cusolverDnDestroy": "p",
    "cusolverDnSetStream": "pp",
    "cusolverDn<t>getrf_bufferSize": "piipip",
    "cusolverDn<t>getrf": "piipippp",
    "cusolverDn<t>getrs": "piiipippip",
}


class Vendor:
    """A library with a handle on the benchmarks' stream. Names lack the library's prefix, and calls the handle."""

    def __init__(self, case: Case, name: str, signatures: dict[str, str], prefix: str, suffix: str) -> None:
        self._library, self._prefix = Library(name, signatures, case.precision), prefix
        self._handle = self._library.create(f"{prefix}Create{suffix}")
        case.callback(self._library.call, f"{prefix}Destroy{suffix}", self._handle)
        self._library.call(f"{prefix}SetStream{suffix}", self._handle, case.machine.stream_address)

    def prepare(self, name: str, *args: Any) -> Action:
        return self._library.prepare(f"{self._prefix}<t>{name}", self._handle, *args)


cublas = partial(Vendor, name="cublas", signatures=_CUBLAS, prefix="cublas", suffix="_v2")
cusolver = partial(Vendor, name="cusolver", signatures=_CUSOLVER, prefix="cusolverDn", suffix="")
