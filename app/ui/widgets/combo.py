"""A choice in a panel that scrolls."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox


class PanelComboBox(QComboBox):
    """It lets the wheel pass, and its longest text does not widen the panel."""

    def __init__(self, tip: str) -> None:
        super().__init__(minimumContentsLength=6)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that the mouse leaves the keys to the view
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setToolTip(tip)

    def hidePopup(self) -> None:
        """A choice may move the box from under the mouse. Qt then sends no leave, and it would stay lit."""
        super().hidePopup()
        self.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
