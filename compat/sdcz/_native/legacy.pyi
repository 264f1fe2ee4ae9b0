class Function:
    def __init__(
        self,
        family: str,
        pattern: str,
        c_name: str,
        precision: str,
        name: str,
        returned: int,
        created: int,
        manages: bool,
    ) -> None: ...
    def __call__(self, *given: complex) -> int: ...
