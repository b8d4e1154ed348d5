"""A picture as a figure on white paper: with axes, colour bars and a caption."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPoint, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter, QPen, QTransform

from simloupe.scenes.viewing.axes import Axes, PictureAxis, Tick
from simloupe.ui.viewport.legend import ColourKey

_PAPER, _INK = QColor("white"), QColor("#1b2030")
_TYPE_SIZE, _MARGIN, _GAP, _TICK, _BAR_WIDTH = 13, 16, 5, 5, 14
_TICKS_APART, _NARROWEST, _SHORTEST_BAR = 40, 420, 160
_LONGEST_CAPTION = 900
_Align = Qt.AlignmentFlag
_WRAPPED = int(_Align.AlignLeft) | int(Qt.TextFlag.TextWordWrap)
_UNMARKED = Axes(PictureAxis("", (0, 1)), PictureAxis("", (0, 1)))


@dataclass(frozen=True)
class Subplot:
    """A picture, and where it lies in its scene, if that can be said."""

    image: QImage
    axes: Axes | None
    heading: str = ""


@dataclass(frozen=True)
class _Placed:
    """A subplot on the paper. Only its subject is shown, without the backdrop round it."""

    image: QImage
    axes: Axes
    whole: QRect  # where all of the image would lie
    box: QRect
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    heading: str


def _pixels_seen(axis: PictureAxis, side: int) -> tuple[int, int]:
    first, last = (round(place * side) for place in axis.seen)
    return (first, last - first) if last > first else (0, side)


class CaptionedFigure:
    """Lengths are in the window's pixels, of which an image may have several for each."""

    def __init__(self, subplots: Sequence[Subplot], keys: Sequence[ColourKey], title: str, caption: str) -> None:
        self._font, self._bold = QFont(), QFont()
        for font in (self._font, self._bold):
            font.setPixelSize(_TYPE_SIZE)
        self._bold.setBold(True)
        self._metrics = QFontMetrics(self._font)
        self._line, self._ratio = self._metrics.height(), subplots[0].image.devicePixelRatio()
        self._title, self._caption = title, caption[:_LONGEST_CAPTION] + "…" * (len(caption) > _LONGEST_CAPTION)
        self._right, self._top = 0, _MARGIN + any(one.heading for one in subplots) * self._line
        self.subplots = [self._place(subplot) for subplot in subplots]
        height = max(placed.box.height() for placed in self.subplots)
        self.bars = [self._place_bar(key, max(height, _SHORTEST_BAR)) for key in keys]
        below = any(placed.axes.x.title for placed in self.subplots) * (_TICK + _GAP + 2 * self._line)
        top = self._top + max(height + below, _SHORTEST_BAR * bool(keys)) + _MARGIN
        width = max(self._right + _MARGIN, _NARROWEST)
        self._words = QRect(_MARGIN, top, width - 2 * _MARGIN, 1 << 12)
        lines = self._metrics.boundingRect(self._words, _WRAPPED, self._caption).height()
        self._size = QSize(width, top + self._line + _GAP + lines + _MARGIN)

    def _widest(self, ticks: Sequence[Tick]) -> int:
        return max((self._metrics.horizontalAdvance(tick.text) for tick in ticks), default=0)

    def _place(self, subplot: Subplot) -> _Placed:
        axes, size = subplot.axes or _UNMARKED, subplot.image.deviceIndependentSize().toSize()
        (x, width), (y, height) = _pixels_seen(axes.x, size.width()), _pixels_seen(axes.y, size.height())
        x_ticks = axes.x.ticks(max(width // (self._widest(axes.x.ticks(20)) + _TICKS_APART // 2), 2))
        y_ticks = axes.y.ticks(max(height // _TICKS_APART, 3))
        beside = bool(axes.y.title) * (self._line + 2 * _GAP + self._widest(y_ticks) + _TICK)
        overhang = self._widest(x_ticks) // 2
        box = QRect(self._right + _MARGIN + max(beside, overhang - _GAP), self._top, width, height)
        self._right = box.left() + width + max(overhang - _MARGIN + _GAP, 0)
        whole = QRect(box.topLeft() - QPoint(x, y), size)
        return _Placed(subplot.image, axes, whole, box, x_ticks, y_ticks, subplot.heading)

    def _place_bar(self, key: ColourKey, height: int) -> tuple[ColourKey, QRect, list[Tick]]:
        swatches = len(key.swatches) * (self._line + _GAP)
        box = QRect(self._right + _MARGIN, self._top, _BAR_WIDTH, height - swatches - _GAP * bool(swatches))
        ticks = key.ticks(max(box.height() // _TICKS_APART, 3))
        names = (self._metrics.horizontalAdvance(name) for _, name in key.swatches)
        self._right = box.left() + _BAR_WIDTH + _TICK + _GAP + max([self._widest(ticks) + _GAP + self._line, *names])
        return key, box, ticks

    def image(self) -> QImage:
        paper = QImage(self._size * self._ratio, QImage.Format.Format_RGB32)
        paper.setDevicePixelRatio(self._ratio)
        paper.fill(_PAPER)
        self._font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)  # whose coloured fringes would be printed
        self._bold.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
        with QPainter(paper) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(_INK, 1, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.MiterJoin))
            painter.setFont(self._font)
            for placed in self.subplots:
                self._draw_subplot(painter, placed)
            for bar in self.bars:
                self._draw_bar(painter, *bar)
            painter.drawText(self._words.translated(0, self._line + _GAP), _WRAPPED, self._caption)
            painter.setFont(self._bold)
            title = painter.fontMetrics().elidedText(self._title, Qt.TextElideMode.ElideRight, self._words.width())
            painter.drawText(self._words, int(Qt.TextFlag.TextSingleLine), title)
        return paper

    def _draw_subplot(self, painter: QPainter, placed: _Placed) -> None:
        box, whole = QRectF(placed.box), QRectF(placed.whole)
        painter.setClipRect(box)
        painter.drawImage(whole, placed.image)
        painter.setClipping(False)
        painter.drawRect(box.adjusted(-0.5, -0.5, 0.5, 0.5))
        if heading := self._metrics.elidedText(placed.heading, Qt.TextElideMode.ElideRight, placed.box.width()):
            self._write(painter, heading, box.topLeft() - QPointF(0, _GAP + self._line / 2), _Align.AlignLeft)
        for place, text in placed.x_ticks:
            x = whole.left() + place * whole.width()
            painter.drawLine(QLineF(x, box.bottom(), x, box.bottom() + _TICK))
            self._write(painter, text, QPointF(x, box.bottom() + _TICK + self._line / 2 + 2), _Align.AlignHCenter)
        for place, text in placed.y_ticks:
            y = whole.top() + place * whole.height()
            painter.drawLine(QLineF(box.left() - _TICK, y, box.left(), y))
            self._write(painter, text, QPointF(box.left() - _TICK - _GAP, y), _Align.AlignRight)
        below = QPointF(box.center().x(), box.bottom() + _TICK + _GAP + 1.5 * self._line)
        self._write(painter, placed.axes.x.title, below, _Align.AlignHCenter)
        beside = box.left() - _TICK - 2 * _GAP - self._widest(placed.y_ticks) - self._line / 2
        self._write_upward(painter, placed.axes.y.title, beside, box)

    def _draw_bar(self, painter: QPainter, key: ColourKey, place: QRect, ticks: list[Tick]) -> None:
        box = QRectF(place)
        painter.drawImage(box, key.ramp.transformed(QTransform().rotate(-90)))
        painter.drawRect(box.adjusted(-0.5, -0.5, 0.5, 0.5))
        for share, text in ticks:
            y = box.bottom() - share * box.height()
            painter.drawLine(QLineF(box.right(), y, box.right() + _TICK, y))
            self._write(painter, text, QPointF(box.right() + _TICK + _GAP, y), _Align.AlignLeft)
        beside = box.right() + _TICK + 2 * _GAP + self._widest(ticks) + self._line / 2
        self._write_upward(painter, key.caption, beside, box)
        for row, (colour, name) in enumerate(key.swatches, 1):
            y = box.bottom() + row * (self._line + _GAP)
            painter.fillRect(QRectF(box.left(), y - _BAR_WIDTH / 2, _BAR_WIDTH, _BAR_WIDTH), colour)
            self._write(painter, name, QPointF(box.right() + _TICK + _GAP, y), _Align.AlignLeft)

    def _write(self, painter: QPainter, text: str, point: QPointF, side: Qt.AlignmentFlag) -> None:
        flags = int(side | _Align.AlignVCenter) | int(Qt.TextFlag.TextDontClip)
        painter.drawText(QRectF(point, point), flags, text)

    def _write_upward(self, painter: QPainter, text: str, x: float, box: QRectF) -> None:
        painter.save()
        painter.translate(x, box.center().y())
        painter.rotate(-90 * (len(text) > 1))  # a lone letter would read as another
        text = self._metrics.elidedText(text, Qt.TextElideMode.ElideRight, round(box.height()) + 2 * _MARGIN)
        self._write(painter, text, QPointF(), _Align.AlignHCenter)
        painter.restore()
