"""The column to the right of the view: the badges, which stay in sight, over pages of panels."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QPushButton, QScrollArea, QStackedWidget, QWidget

from simloupe.ui.widgets import parts


class PanelColumn(QWidget):
    def __init__(self, badges: QWidget, pages: Mapping[str, Sequence[QWidget]]) -> None:
        super().__init__()
        self._stack = QStackedWidget()
        self._areas: dict[str, QScrollArea] = {}
        self.tabs: dict[str, QPushButton] = {}
        for title, panels in pages.items():
            area = self._areas[title] = QScrollArea(widgetResizable=True)
            area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            parts.column(*panels, on=(page := QWidget()), margins=(10, 0, 10, 5), spacing=6).addStretch(1)
            page.setMinimumWidth(1)  # a long word, such as a path, is cut short and does not widen the rest
            area.setWidget(page)
            self._stack.addWidget(area)
            self.tabs[title] = parts.bar_button(title, partial(self.turn_to, title), checkable=True, autoExclusive=True)
        top = parts.column(badges, parts.row(*self.tabs.values(), spacing=4), margins=(10, 9, 10, 6), spacing=6)
        parts.column(top, self._stack, on=self, grows=self._stack, spacing=0)
        self.setMinimumWidth(270)
        self.turn_to(next(iter(pages)))

    def turn_to(self, title: str) -> None:
        self.tabs[title].setChecked(True)
        self._stack.setCurrentWidget(self._areas[title])

    def reveal(self, panel: QWidget) -> None:
        title, area = next((title, area) for title, area in self._areas.items() if area.isAncestorOf(panel))
        self.turn_to(title)
        # Once it has the size that its new contents need.
        QTimer.singleShot(0, self, lambda: area.ensureVisible(0, panel.y() + 80, 0, 80))
