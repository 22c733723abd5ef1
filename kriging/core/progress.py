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
        self.label, self.total, self.done = label, max(total, 1), 0.0
        self.step = 0.0  # the part that is under way
        self._began, self._shown = time.monotonic(), 0.0
        self._bar: Any = None

    @contextmanager
    def part(self, size: float) -> Iterator[None]:
        self.step = size
        yield
        self.done, self.step = self.done + size, 0.0
        refresh()

    def _show(self, share: float, detail: str) -> None:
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
    stage = Progress(label, total)
    _stages.open.append(stage)
    try:
        yield stage
    finally:
        _stages.open.pop()
        if stage._bar is not None:
            stage._bar.close()


def refresh() -> None:
    """Redraws the bar. A stage of another name, such as a factorisation, shows beside it."""
    share, detail = 0.0, ""
    for stage in reversed(_stages.open):
        if stage.label == _stages.open[0].label:
            share = (stage.done + stage.step * share) / stage.total
        else:
            detail = detail or f"{stage.label.lower()} {stage.done / stage.total:.0%}"
    if _stages.open:
        _stages.open[0]._show(share, detail)
