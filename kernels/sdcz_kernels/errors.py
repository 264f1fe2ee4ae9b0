"""What a primitive raises, besides MemoryError. The layers above turn these into statuses."""


class BadData(Exception):
    """The contents of an array break a rule.

    Primitives know no argument names, so `address` says which array it is. `rule` continues a sentence that starts
    with that array's name: "holds 12 in row 3, outside 0..9".
    """

    def __init__(self, address: int, rule: str) -> None:
        super().__init__(address, rule)
        self.address = address
        self.rule = rule


class DeviceError(Exception):
    """The driver or the kernel compiler failed, or the call cannot run on its stream."""


class Unavailable(DeviceError):
    """The CUDA backend cannot start; the message says why."""
