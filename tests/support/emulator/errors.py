"""The emulator's one exception."""


class EmulatorError(Exception):
    """A fault in a kernel, a launch, a transfer or a build; `kind` names it in a few words."""

    def __init__(self, kind, detail):
        super().__init__(kind, detail)
        self.kind = kind
        self.detail = detail

    def __str__(self):
        return f"{self.kind}: {self.detail}"
