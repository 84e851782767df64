"""What every writer of notes has in common."""

from torch import Tensor, nn


class Writer(nn.Module):
    """Turns one window's token states into notes."""

    width: int  # of a note
    # A writer whose notes each cover one stretch of tokens gives its length here. The stretches
    # that two windows share are then written once, by the window that saw what came before them.
    stretch: int | None = None

    def forward(self, states: Tensor, windows: Tensor) -> Tensor:
        """(windows, time, encoder width) states and their tokens, to (windows, notes, width)."""
        raise NotImplementedError


class TokensWriter(Writer):
    """No compression: every token is a note."""

    stretch = 1

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, states: Tensor, windows: Tensor) -> Tensor:
        return states
