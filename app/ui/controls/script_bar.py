"""A script's own sliders, labels and buttons, and the keys and mouse that it is sent."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractButton, QLabel, QWidget

from simloupe.engine.messages import Picture
from simloupe.kernels.script.controls import Control, Panel, UserEvent
from simloupe.scenes.script.parameters import PICTURE
from simloupe.ui.controls.slider import TrackSlider
from simloupe.ui.controls.track import Track
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport.view import View
from simloupe.ui.widgets import parts

_STEPS = 1000
_BUTTONS = {Qt.MouseButton.LeftButton: "LMB", Qt.MouseButton.MiddleButton: "MMB", Qt.MouseButton.RightButton: "RMB"}
_KEYS: dict[int, str] = {
    **{getattr(Qt.Key, f"Key_{name}"): name for name in ("Up", "Down", "Left", "Right", "Return", "Tab")},
    **{getattr(Qt.Key, f"Key_{name}"): f"{name}_L" for name in ("Shift", "Control", "Alt")},
    Qt.Key.Key_Backspace: "BackSpace",
    **{code: chr(code).lower() for code in range(ord(" "), ord("~") + 1)},
}
_TIP = "Send the view's keys and mouse to the script, in place of shortcuts, panning and zooming"


class ScriptBar(QWidget):
    def __init__(self, player: Player, view: View) -> None:
        super().__init__()
        self._player, self._view = player, view
        self._panel: Panel | None = None
        self._held: set[str] = set()
        self.widgets: list[QWidget] = []
        self._captions: dict[int, QLabel] = {}
        self.sending = parts.bar_button("Keys and mouse", view.setFocus, _TIP, checkable=True, checked=True)
        self.warning = parts.label(role="muted", wrap=True)
        self._row = parts.row(self.sending)
        self._row.addStretch()
        parts.column(self._row, self.warning, on=self, margins=(9, 0, 9, 6))
        player.shown.connect(self._follow)
        player.opened.connect(lambda: self._show(None))
        view.installEventFilter(self)
        self.hide()

    def _follow(self, picture: Picture) -> None:
        if picture.run == self._player.wanted.run and (picture.panel or self._panel):
            self._show(picture.panel)

    def _show(self, panel: Panel | None) -> None:
        before, controls = (one.controls if one else () for one in (self._panel, panel))
        self._panel = panel
        if _kinds(before) != _kinds(controls):
            self._build(list(controls))
        for place, caption in self._captions.items():
            control, slider = controls[place], self.widgets[place]
            caption.setText(control.words if control.type == "text" else f"{control.text} {control.value:.4g}")
            if isinstance(slider, TrackSlider) and not (slider.isSliderDown() or self._player.wanted.events):
                low, high = control.limits
                slider.show_value((control.value - low) / (high - low or 1))
        for control, widget in zip(controls, self.widgets, strict=True):
            if isinstance(widget, QAbstractButton):
                widget.setChecked(bool(control.value))
        self.sending.setVisible(bool(panel and panel.listens))
        self.warning.setText(panel.warning if panel else "")
        self.warning.setVisible(bool(self.warning.text()))
        self.setVisible(bool(panel and (panel.listens or controls or panel.warning)))

    def _build(self, controls: list[Control]) -> None:
        parts.discard(*{*self.widgets, *self._captions.values()})
        self.widgets, self._captions = [], {}
        for place, control in enumerate(controls):
            widget: QWidget
            if control.type in ("button", "checkbox"):
                press = partial(self._press, control.key)
                widget = parts.bar_button(control.text, press, checkable=control.type == "checkbox")
            else:
                widget = self._captions[place] = parts.label()
            self._row.insertWidget(self._row.count() - 1, widget)
            if control.type == "slider":
                widget = TrackSlider(Track.linear(0, 1, 1 / _STEPS))  # in shares: a script's limits may be equal
                widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
                widget.slid.connect(partial(self._slide, place, control.limits))
                self._row.insertWidget(self._row.count() - 1, widget, 1)
            self.widgets.append(widget)

    def _press(self, key: str, *_: object) -> None:
        self._player.give(UserEvent("press", key))

    def _slide(self, place: int, limits: tuple[float, float], share: float) -> None:
        self._player.give(UserEvent("slide", str(place), amount=limits[0] + (limits[1] - limits[0]) * share))

    def _place(self, point: QPointF) -> tuple[float, float]:
        assert self._panel
        left, top, width, height = self._panel.area
        return (point.x() / self._view.width() - left) / width, 1 - (point.y() / self._view.height() - top) / height

    def _change(self, key: str, down: bool, place: tuple[float, float] | None = None) -> None:
        (self._held.add if down else self._held.discard)(key)
        self._player.give(UserEvent("press" if down else "release", key, place))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A field is not drawn on the script's canvas, so over one the window keeps its own keys and mouse."""
        if not (self._panel and self._panel.listens):
            return False
        if event.type() == QEvent.Type.FocusOut:  # the release would go elsewhere
            for key in list(self._held):
                self._change(key, False)
        if not self.sending.isChecked() or self._player.wanted.channel != PICTURE:
            return False
        if isinstance(event, QWheelEvent):
            self._player.give(UserEvent("move", "Wheel", self._place(event.position()), event.angleDelta().y()))
            return True
        if isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseMove:
            self._player.give(UserEvent("move", "Motion", self._place(event.position())))
        elif isinstance(event, QMouseEvent) and event.button() in _BUTTONS:
            down = event.type() != QEvent.Type.MouseButtonRelease
            self._change(_BUTTONS[event.button()], down, self._place(event.position()))
            return True
        elif isinstance(event, QKeyEvent) and event.key() in _KEYS:
            if event.type() == QEvent.Type.ShortcutOverride:  # those with Ctrl stay the window's
                event.setAccepted(not event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            elif not event.isAutoRepeat():
                self._change(_KEYS[event.key()], event.type() == QEvent.Type.KeyPress)
            return True
        return False


def _kinds(controls: Sequence[Control]) -> list[tuple[object, ...]]:
    return [(control.type, control.text, control.limits, control.key) for control in controls]
