"""The gallery's cards, and the page that lays them out in rows under their headings."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from html import escape
from itertools import groupby, pairwise

from PySide6.QtCore import QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import QAbstractButton, QWidget

from simloupe.ui.gallery import thumbnails
from simloupe.ui.gallery.sections import GallerySection, Item
from simloupe.ui.widgets import parts, theme

_NARROWEST, _GAP, _PADDING, _CORNER = 172, 12, 8, 8
_TITLE_LINES, _DESCRIPTION_LINES, _SMALL = 2, 4, 0.9


class Card(QAbstractButton):
    """A thumbnail, a title, and a few words on what it shows."""

    def __init__(self, item: Item, is_open: bool, parent: QWidget) -> None:
        super().__init__(parent)
        self.item, self.is_open = item, is_open
        self.setAccessibleName(item.title)
        self.setAccessibleDescription(item.description)
        self.setToolTip(f"<p><b>{escape(item.title)}</b><br>{escape(item.description)}</p>")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    @cached_property
    def picture(self) -> QPixmap:
        return QPixmap(str(self.item.thumbnail))

    def _font(self, scale: float, bold: bool = False) -> QFont:
        font = QFont(self.font())
        font.setPointSizeF(font.pointSizeF() * scale)
        font.setBold(bold)
        return font

    def _picture_size(self, width: int) -> QSize:
        return QSize(width, width * thumbnails.SIZE.height() // thumbnails.SIZE.width())

    def _words(self, width: int) -> list[tuple[QFont, list[str]]]:
        """The lines of its title, and of its description."""
        bold, small = self._font(1, bold=True), self._font(_SMALL)
        title = _wrapped(self.item.title, bold, width, _TITLE_LINES)
        return [(bold, title), (small, _wrapped(self.item.description, small, width, _DESCRIPTION_LINES))]

    def heightForWidth(self, width: int) -> int:
        words = sum(len(lines) * QFontMetrics(font).lineSpacing() for font, lines in self._words(width - 2 * _PADDING))
        return self._picture_size(width).height() + 2 * _PADDING + max(words, 4 * self.fontMetrics().lineSpacing())

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, outline = self.palette(), QPainterPath()
        outline.addRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), _CORNER, _CORNER)
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillPath(outline, colours.button())
            painter.setClipPath(outline)
            self._paint_picture(painter, frame := QRect(self.rect().topLeft(), self._picture_size(self.width())))
            self._paint_words(painter, self.rect().adjusted(_PADDING, frame.height() + _PADDING - 2, -_PADDING, 0))
            painter.setClipping(False)
            edge = QColor(theme.ACCENT) if self.hasFocus() or self.underMouse() else colours.mid().color()
            painter.strokePath(outline, QPen(edge, 2.5 if self.hasFocus() else 1.2))

    def _paint_picture(self, painter: QPainter, frame: QRect) -> None:
        if self.picture.isNull():
            painter.fillRect(frame, QColor(theme.BACKDROP))
            painter.setPen(QColor(theme.MUTED))
            painter.setFont(self._font(2.2, bold=True))
            suffix = getattr(self.item.source, "suffix", ".py")
            painter.drawText(frame, Qt.AlignmentFlag.AlignCenter, f"{suffix:.6}" or "folder")
        else:
            painter.drawPixmap(frame, self.picture)
        if self.is_open:
            painter.setFont(self._font(_SMALL, bold=True))
            tag = painter.fontMetrics().boundingRect("Open now").adjusted(-7, -2, 7, 2)
            tag.moveTo(_PADDING, _PADDING)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.CHOSEN))
            painter.drawRoundedRect(tag, _CORNER, _CORNER)
            painter.setPen(QColor("white"))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, "Open now")

    def _paint_words(self, painter: QPainter, box: QRect) -> None:
        brushes = self.palette().text(), self.palette().placeholderText()
        for (font, lines), brush in zip(self._words(box.width()), brushes, strict=True):
            painter.setFont(font)
            painter.setPen(brush.color())
            painter.drawText(box, 0, "\n".join(lines))
            box.setTop(box.top() + len(lines) * QFontMetrics(font).lineSpacing() + 3)


def _wrapped(text: str, font: QFont, width: int, most: int) -> list[str]:
    """The last line is cut short if it must be."""
    layout, wrapping, starts = QTextLayout(text, font), QTextOption(), list[int]()
    wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(wrapping)
    layout.beginLayout()
    while len(starts) < most and (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        starts.append(line.textStart())
    layout.endLayout()
    *lines, rest = (text[start:end] for start, end in pairwise([0, *starts[1:], len(text)]))
    return [*lines, QFontMetrics(font).elidedText(rest, Qt.TextElideMode.ElideRight, width)]


class CardPage(QWidget):
    """Small sections share a row, so that the page has few gaps."""

    chosen = Signal(object)  # an item's source

    def __init__(self, sections: Sequence[GallerySection], open_now: object) -> None:
        super().__init__()
        self._headings = {section: self._heading(section) for section in sections}
        self._cards = {item: Card(item, item.source == open_now, self) for one in sections for item in one.items}
        self._listed: Mapping[GallerySection, Sequence[Item]] = {}
        self.note = parts.label(role="muted", wrap=True)
        self.note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.note.setParent(self)
        for item, card in self._cards.items():
            card.clicked.connect(lambda _=False, source=item.source: self.chosen.emit(source))

    def _heading(self, section: GallerySection) -> QWidget:
        title, about = parts.label(section.title, "title"), parts.label(section.about, "muted", squeezed=True)
        parts.column(title, about, on=(heading := QWidget(self)), margins=(2, 0, 0, 6), spacing=0)
        return heading

    @property
    def cards(self) -> list[Card]:
        """Those that are listed, in reading order."""
        return [self._cards[item] for items in self._listed.values() for item in items]

    def list_only(self, listed: Mapping[GallerySection, Sequence[Item]], if_none: str) -> None:
        self._listed = {section: items for section, items in listed.items() if items}
        shown = set(self.cards)
        for card in self._cards.values():
            card.setVisible(card in shown)
        for section, heading in self._headings.items():
            heading.setVisible(section in self._listed)
        self.note.setText(if_none)
        self.note.setVisible(not shown)
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        columns = max(self.width() // (_NARROWEST + _GAP), 1)
        pitch, top, bottom, used = self.width() // columns, 0, 0, 0
        for section, items in self._listed.items():
            for_heading = math.ceil((self.fontMetrics().horizontalAdvance(section.about) + 2 * _GAP) / pitch)
            room = min(max(len(items), for_heading, 2), columns)
            if used + room > columns:
                top, used = bottom + _GAP // 2, 0
            heading = self._headings[section]
            height = max(self._cards[item].heightForWidth(pitch - _GAP) for item in items)
            heading.setGeometry(used * pitch, top, room * pitch - _GAP, heading.sizeHint().height())
            for place, item in enumerate(items):
                row, column = divmod(used + place, columns)
                y = heading.geometry().bottom() + row * (height + _GAP)
                self._cards[item].setGeometry(column * pitch, y, pitch - _GAP, height)
                bottom = max(bottom, y + height + _GAP)
            used += room
        for _, alongside in groupby(self.cards, Card.y):  # whichever sections they are of
            cards = list(alongside)
            tallest = max(card.height() for card in cards)
            for card in cards:
                card.resize(card.width(), tallest)
        self.note.setGeometry(0, 0, self.width(), 240)
        self.setMinimumHeight(bottom)

    def beside(self, card: Card, rows: int) -> Card | None:
        """The nearest card in a row further down or up. None if this is the first or last row."""
        onward = sorted({one.y() for one in self.cards if (one.y() - card.y()) * rows > 0}, reverse=rows < 0)
        in_that_row = (one for one in self.cards if one.y() in onward[: abs(rows)][-1:])
        return min(in_that_row, key=lambda one: abs(one.x() - card.x()), default=None)
