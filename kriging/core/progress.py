"""A progress bar for long work, on a terminal or in a notebook."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

DELAY = 1.0  # seconds before a bar appears


class Progress:
    """A stage of work. Stages nest, and the bar shows the outermost, through the others."""

    def __init__(self, label: str, total: float) -> None:
        self.label = label
        self.total = max(total, 1)
        self.done = 0.0
        self.step = 0.0  # the part that is under way
        self._began = time.monotonic()
        self._shown = 0.0
        self._bar: Any = None

    @contextmanager
    def part(self, size: float) -> Iterator[None]:
        """Counts `size` of the total as under way, and afterwards as done."""
        self.step = size
        yield
        self.done += size
        self.step = 0.0
        refresh()

    def close(self) -> None:
        """Removes the bar, if it was shown."""
        if self._bar is not None:
            self._bar.close()

    def show(self, share: float, detail: str) -> None:
        """Draws the bar at `share` of the whole, once the work has lasted and someone watches."""
        if self._bar is None:
            if time.monotonic() - self._began < DELAY or not _is_watched():
                return
            from tqdm.auto import tqdm

            form = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
            self._bar = tqdm(desc=self.label, total=1, leave=False, bar_format=form)
        self._shown = max(self._shown, min(share, 1))
        self._bar.n = self._shown
        self._bar.set_postfix_str(detail)


class _Stages(threading.local):
    def __init__(self) -> None:
        self.open: list[Progress] = []


_stages = _Stages()


def _is_watched() -> bool:
    on_screen = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return on_screen and threading.current_thread() is threading.main_thread()


@contextmanager
def progress(label: str, total: float = 1) -> Iterator[Progress]:
    """Opens a stage of work whose parts add up to `total`."""
    stage = Progress(label, total)
    _stages.open.append(stage)
    try:
        yield stage
    finally:
        _stages.open.pop()
        stage.close()


def refresh() -> None:
    """Redraws the bar. A stage of another name, such as a factorisation, shows beside it."""
    share = 0.0
    detail = ""
    for stage in reversed(_stages.open):
        if stage.label == _stages.open[0].label:
            share = (stage.done + stage.step * share) / stage.total
        elif not detail:
            detail = f"{stage.label.lower()} {stage.done / stage.total:.0%}"
    if _stages.open:
        _stages.open[0].show(share, detail)
