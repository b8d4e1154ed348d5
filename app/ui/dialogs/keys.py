"""The list of keys and gestures."""

from collections.abc import Mapping

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QScrollArea, QWidget

from simloupe.ui.widgets import parts

_LARGEST = QSize(1100, 640)
_MARGINS = QSize(48, 80)  # round the list, with room for a scroll bar and the button


class KeysDialog(QDialog):
    """Two columns, which scroll if they outgrow a small screen."""

    def __init__(self, keys: Mapping[str, str], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Mouse and keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        grid, rows = QGridLayout(table := QWidget()), -(-len(keys) // 2)
        grid.setHorizontalSpacing(16)
        grid.setColumnMinimumWidth(2, 16)
        for at, (key, does) in enumerate(keys.items()):
            side, row = divmod(at, rows)
            grid.addWidget(name := parts.label(key), row, 3 * side)
            grid.addWidget(parts.label(does), row, 3 * side + 1)
            name.setStyleSheet("font-weight: bold")
        (scroll := QScrollArea()).setWidget(table)
        (buttons := QDialogButtonBox(QDialogButtonBox.StandardButton.Close)).rejected.connect(self.reject)
        parts.column(scroll, buttons, on=self, grows=scroll, margins=None)
        self.resize((table.sizeHint() + _MARGINS).boundedTo(_LARGEST))
