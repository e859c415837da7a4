"""The window of `render_mode="human"`, on Python's own Tk."""

import time
import tkinter
from contextlib import suppress

from PIL import Image


class Window:
    """Raises OSError where there is no display."""

    def __init__(self, seconds_a_frame: float) -> None:
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError as error:
            raise OSError(error) from None
        self._root.title("Sevens")
        self._root.protocol("WM_DELETE_WINDOW", self._root.withdraw)
        self._frame = tkinter.PhotoImage(master=self._root)
        tkinter.Label(self._root, image=self._frame, borderwidth=0, padx=0, pady=0).pack()
        self._seconds_a_frame, self._due = seconds_a_frame, 0.0

    def show(self, picture: Image.Image) -> None:
        time.sleep(max(self._due - time.monotonic(), 0))
        self._due = time.monotonic() + self._seconds_a_frame
        self._frame.configure(data=b"P6 %d %d 255\n" % picture.size + picture.tobytes())
        self._root.update()

    def close(self) -> None:
        with suppress(tkinter.TclError):
            self._root.destroy()
