"""Colours and the style sheet."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QLabel

BACKDROP, PANEL, RAISED, LINE = "#0b0d12", "#14171f", "#1f2430", "#2c3242"
TEXT, MUTED, ACCENT = "#e3e7ef", "#8e97ab", "#4c9dff"
PASSED, FAILED, UNCHECKED, WARNING = "#2fbf71", "#ff4d5e", "#4a5266", "#ffb347"

_STYLE = f"""
QLabel[role=heading] {{ color: {MUTED}; font-size: 8pt; font-weight: bold; padding-top: 4px; }}
QLabel[role=muted] {{ color: {MUTED}; }}
QLabel[role=error] {{ color: {FAILED}; }}
QLabel[role=overlay] {{ background: rgba(8, 10, 15, 190); border-radius: 6px; padding: 7px; font-size: 8pt; }}
QPushButton {{ background: {RAISED}; border: 1px solid {LINE}; border-radius: 5px; padding: 5px 10px; }}
QPushButton:hover {{ border-color: {ACCENT}; }}
QPushButton:checked, QPushButton[role=primary] {{ background: #24599c; border-color: {ACCENT}; }}
QPushButton:disabled {{ color: {UNCHECKED}; background: {PANEL}; border-color: {LINE}; }}
QLabel[role=notice] {{ background: #4a3410; color: #ffe2b0; padding: 6px 10px; }}
QLineEdit {{ background: {BACKDROP}; border: 1px solid {LINE}; border-radius: 4px; padding: 2px 4px; }}
QLineEdit:focus {{ border-color: {ACCENT}; }}
QLineEdit:disabled {{ color: {MUTED}; }}
QListWidget {{ background: transparent; border: none; outline: none; }}
QListWidget::item {{ padding: 4px 6px; border-radius: 5px; }}
QListWidget::item:selected {{ background: #24599c; color: white; }}
QScrollArea {{ border: none; }}
QToolTip {{ background: {RAISED}; color: {TEXT}; border: 1px solid {LINE}; }}
"""


def apply(application: QApplication) -> None:
    application.setStyle("Fusion")
    palette = QPalette(QColor(RAISED), QColor(PANEL))
    role = QPalette.ColorRole
    for colour, roles in (
        (TEXT, (role.WindowText, role.Text, role.ButtonText, role.HighlightedText)),
        (BACKDROP, (role.Base,)),
        (ACCENT, (role.Highlight,)),
        (MUTED, (role.PlaceholderText,)),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor(UNCHECKED))
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Always plain text: names and messages come from users' files."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made
