"""What is shown under the picture while a lesson is presented."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from simloupe.ui.lessons.document import LessonDocument
from simloupe.ui.panels.badge import Badge
from simloupe.ui.panels.plots import Plots
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport.frame import ViewFrame
from simloupe.ui.widgets import parts, theme

_SHARE_OF_HEIGHT, _SHARE_WITH_A_PLOT = 0.28, 0.4
_LINES_IN_A_SCREEN = 36  # of a note, which sets the size of all the type
_TITLE, _SMALL, _LEAST_NOTE = 1.3, 0.7, 0.65  # over a note's size
_WORDS, _PLOT = 9, 7  # their shares of the width
_REFRESH_MS = 100
_NOT_YET = "This step's picture has not come yet."
_DEPARTED = "The view is not as this step kept it. F5 shows the step."


def _font(pixels: float, bold: bool = False) -> QFont:
    font = QFont()
    font.setPixelSize(round(pixels))
    font.setBold(bold)
    return font


class StepBar(QWidget):
    """A bar for each step, lit up to the one in view."""

    def __init__(self, document: LessonDocument) -> None:
        super().__init__()
        self._document = document
        self.setFixedHeight(4)

    def paintEvent(self, event: QPaintEvent) -> None:
        count = len(self._document.steps)
        with QPainter(self) as painter:
            for step in range(count):
                share = self.width() / count
                colour = QColor(theme.ACCENT) if step <= self._document.position else self.palette().mid().color()
                painter.fillRect(QRectF(step * share, 0, share - min(4, share / 4), self.height()), colour)


class Note(QScrollArea):
    """A long note is set smaller to fit, and scrolls only if that is not enough."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.label, self._pixels = parts.label(wrap=True, squeezed=True), 20.0
        self.label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setWidget(self.label)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def state(self, text: str, pixels: float) -> None:
        self._pixels, room = pixels, QRect(0, 0, self.width() - 4, self.height())
        sizes = range(round(pixels), round(_LEAST_NOTE * pixels) - 1, -1)
        heights = (
            (size, QFontMetrics(_font(size)).boundingRect(room, Qt.TextFlag.TextWordWrap, text)) for size in sizes
        )
        self.label.setFont(_font(next((size for size, box in heights if box.height() <= room.height()), sizes[-1])))
        self.label.setText(text)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.state(self.label.text(), self._pixels)


class BadgeCopy(QFrame):
    """Repeats a badge, all but its remedy, which is too long to be read from the back of a room."""

    def __init__(self, badge: Badge) -> None:
        super().__init__()
        self._badge, self.colour = badge, ""
        self.headline, self.answers = parts.label(wrap=True), parts.label(wrap=True)
        for label in (self.headline, self.answers):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        parts.column(self.headline, self.answers, on=self, margins=(6, 10, 6, 10), spacing=4)
        badge.stated.connect(self.follow)

    def set_type_size(self, pixels: float) -> None:
        self.setFixedWidth(round(15.5 * pixels))
        self.headline.setFont(_font(pixels, bold=True))
        self.answers.setFont(_font(0.9 * pixels))

    def follow(self) -> None:
        badge = self._badge
        self.setHidden(badge.isHidden())
        self.headline.setText(badge.headline.text())
        self.answers.setText("\n".join(badge.answers.text().splitlines()[:2]))
        if badge.colour != self.colour:
            self.colour = badge.colour
            self.setStyleSheet(badge.styleSheet().replace("Badge", "BadgeCopy"))


class Slide(QWidget):
    """The step's words, its plot and the verdicts, in a band that leaves the picture clear.

    It shows while the window is full screen and a step is on stage, and the timings and the timeline make way.
    """

    def __init__(
        self,
        window: QWidget,
        player: Player,
        document: LessonDocument,
        plots: Plots,
        badges: Sequence[Badge],
        viewport: ViewFrame,
        transport: QWidget,
    ) -> None:
        super().__init__()
        self._window, self._player, self._document, self._plots = window, player, document, plots
        self._viewport, self._put_away, self._hidden = viewport, (viewport.overlay, transport), list[QWidget]()
        self._lettered = (viewport.view, viewport.second_view, viewport.legend)
        self._progress, self.place = StepBar(document), parts.label(role="muted", squeezed=True)
        self.title, self.note = parts.label(squeezed=True, wrap=True), Note()
        self.warning = parts.label(_DEPARTED, "error", squeezed=True)
        self.badges = [BadgeCopy(badge) for badge in badges]
        self.chart: QWidget | None = None
        self._charted: tuple[str, int] | None = None
        words = parts.column(self.place, self.title, self.warning, self.note, grows=self.note, spacing=4)
        verdicts = parts.column(*self.badges, spacing=8)
        verdicts.addStretch()
        self._columns = parts.row(words, verdicts)
        self._columns.setStretch(0, _WORDS)
        parts.column(self._progress, self._columns, on=self, grows=self._columns, spacing=0)
        self.hide()
        window.installEventFilter(self)
        document.changed.connect(self._follow)
        player.opened.connect(self._follow, Qt.ConnectionType.QueuedConnection)  # once it is known who opened it
        parts.every(_REFRESH_MS, self.refresh, self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.WindowStateChange, QEvent.Type.Resize):
            self._follow()
        return False

    def refresh(self) -> None:
        document, player = self._document, self._player
        if self.isHidden() or not (document.lesson and document.step):
            return
        count, shown = f"{document.position + 1} of {len(document.steps)}", player.answered
        if shown and shown.run == player.wanted.run:
            places = [document.lesson.title, count, *[f"frame {shown.index}"] * (player.frames > 1)]
            places += [f"{shown.tier} tier"] * (shown.compare == "off" and shown.dump is None)
        else:
            places = [count, _NOT_YET]
        self.place.setText("   ·   ".join(places))
        self.warning.setHidden(document.describes_the_view)
        for badge in self.badges:
            badge.follow()

    def _follow(self) -> None:
        step = self._document.step if self._window.isFullScreen() and self._document.on_stage else None
        if (step is None) != self.isHidden():
            if step:
                self._hidden = [part for part in self._put_away if not part.isHidden()]
            for part in self._hidden:
                part.setHidden(step is not None)
            self.setHidden(step is None)
            for part in self._lettered:
                part.setFont(QFont())
            self._viewport.view.setFocus()
        self._show_plot(step.plot if step and step.plot in self._plots.titles() else "")
        if step is None:
            return
        pixels = max(min(self._window.height(), self._window.width() * 9 / 16) / _LINES_IN_A_SCREEN, 14)
        self.setFixedHeight(round((_SHARE_WITH_A_PLOT if self.chart else _SHARE_OF_HEIGHT) * self._window.height()))
        self._columns.setContentsMargins(*(round(pixels * share) for share in (1.3, 0.7, 0.8, 0.7)))
        self._columns.setSpacing(round(pixels))
        self.title.setFont(_font(_TITLE * pixels, bold=True))
        for small in filter(None, [self.place, self.warning, self.chart, *self._lettered]):
            small.setFont(_font(_SMALL * pixels))
        for badge in self.badges:
            badge.set_type_size(_SMALL * pixels)
        self.title.setText(step.title)
        self.note.state(step.note, pixels)
        self._progress.update()
        self.refresh()

    def _show_plot(self, title: str) -> None:
        if (wanted := (title, self._player.wanted.run) if title else None) == self._charted:
            return
        parts.discard(*filter(None, [self.chart]))
        self._charted, self.chart = wanted, self._plots.chart(title) if title else None
        if self.chart:
            self._columns.insertWidget(1, self.chart, _PLOT)
