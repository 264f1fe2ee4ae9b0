class Kernel:
    source: str
    expressions: tuple[str, ...]
    def forget(self) -> None: ...

KERNELS: list[Kernel]
