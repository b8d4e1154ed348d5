"""One page of the manual, in a column of a comfortable width and the theme's colours."""

import re
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QRegularExpression, Qt, QUrl
from PySide6.QtGui import QColor, QImage, QResizeEvent, QTextCharFormat, QTextCursor, QTextDocument
from PySide6.QtWidgets import QFrame, QTextBrowser, QTextEdit

from simloupe.ui.help import manual
from simloupe.ui.widgets import theme

_COLUMN, _MARGIN = 800, 24
_Resource = QTextDocument.ResourceType


class ManualBrowser(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openExternalLinks=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.document().setDocumentMargin(_MARGIN)
        self._words: list[re.Pattern[str]] = []
        self._style_pages()
        self.textChanged.connect(self._mark_words)

    @property
    def page(self) -> Path:
        return Path(self.source().toLocalFile())

    def go_to(self, page: Path, heading: str = "") -> None:
        (place := QUrl.fromLocalFile(page)).setFragment(manual.anchor(heading) or None)  # type: ignore[arg-type]
        self.setSource(place)

    def highlight(self, words: list[re.Pattern[str]]) -> None:
        """On this page and the ones that follow."""
        self._words = words
        self._mark_words()

    def _mark_words(self) -> None:
        (colour := QColor(theme.WARNING)).setAlpha(100)
        (look := QTextCharFormat()).setBackground(colour)
        marks = []
        for word in self._words:
            cursor = QTextCursor(self.document())
            while not (cursor := self.document().find(QRegularExpression(word.pattern), cursor)).isNull():
                mark: Any = QTextEdit.ExtraSelection()
                mark.cursor, mark.format = cursor, look
                marks.append(mark)
        self.setExtraSelections(marks)

    def _style_pages(self) -> None:
        palette = self.palette()
        panel, line = palette.window().color().name(), palette.mid().color().name()
        link = theme.CHOSEN if theme.is_light() else theme.ACCENT
        monospace = ", ".join(f"'{family}'" for family in theme.monospace().families())
        self.document().setDefaultStyleSheet(f"""
            p, li {{ font-size: 10.5pt; line-height: 125%; }}
            p {{ margin: 10px 0; }}
            p.picture {{ line-height: 100%; }}
            li {{ margin-bottom: 5px; }}
            h2, h3 {{ margin: 26px 0 6px 0; }}
            a {{ color: {link}; text-decoration: none; }}
            img {{ max-width: 100%; }}
            code, pre {{ font-family: {monospace}; font-size: 9.5pt; white-space: pre-wrap; }}
            pre {{ font-size: 9pt; line-height: 115%; }}
            table {{ border-collapse: collapse; margin: 8px 0; }}
            td, th {{ font-size: 10pt; padding: 5px 8px; border-bottom: 1px solid {line}; text-align: left; }}
            th, td.code {{ background-color: {panel}; }}
            td.code {{ padding: 10px 12px; border: 1px solid {line}; }}
        """)

    def doSetSource(self, name: QUrl | str, _: _Resource = _Resource.UnknownResource) -> None:
        super().doSetSource(name, _Resource.HtmlResource)  # Qt's own reading of Markdown takes no style sheet

    def loadResource(self, kind: int, name: QUrl | str) -> str | QImage:
        path = Path(QUrl(name).toLocalFile())
        if kind != _Resource.ImageResource.value:
            return manual.html(path)
        image, density = QImage(path), self.devicePixelRatioF()
        width = round(min(image.width(), 0.99 * _COLUMN) * density)
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(density)
        return image

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = max(self.width() - self.verticalScrollBar().sizeHint().width() - _COLUMN - 2 * _MARGIN, 0) // 2
        if side != self.viewportMargins().left():
            self.setViewportMargins(side, 0, side, 0)
        super().resizeEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and not self.source().isEmpty():
            scrolled = self.verticalScrollBar().value()
            self._style_pages()
            self.reload()
            self.verticalScrollBar().setValue(scrolled)
