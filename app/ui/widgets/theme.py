"""Colours and the style sheet. The picture's surroundings are dark in both themes."""

from dataclasses import dataclass

from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

BACKDROP, ON_PICTURE = "#0b0d12", "#e3e7ef"
MUTED, ACCENT, CHOSEN = "#7f899e", "#4c9dff", "#24599c"
PASSED, FAILED, UNCHECKED, WARNING = "#2fbf71", "#ff4d5e", "#4a5266", "#f0a030"


@dataclass(frozen=True)
class _Theme:
    panel: str
    field: str
    raised: str
    line: str
    text: str
    muted: str
    disabled: str
    error: str


_THEMES = {
    "dark": _Theme("#14171f", BACKDROP, "#1f2430", "#2c3242", ON_PICTURE, "#8e97ab", UNCHECKED, FAILED),
    "light": _Theme("#f1f3f7", "#ffffff", "#fbfcfe", "#c6ccd8", "#1b2030", "#5a6478", "#a3aaba", "#c4162a"),
}


def _style(theme: _Theme) -> str:
    return f"""
QLabel[role=heading] {{ color: {theme.muted}; font-size: 8pt; font-weight: bold; padding-top: 4px; }}
QLabel[role=muted] {{ color: {theme.muted}; }}
QLabel[role=error] {{ color: {theme.error}; }}
QLabel[role=overlay] {{
    background: rgba(8, 10, 15, 190); color: {ON_PICTURE}; border-radius: 6px; padding: 7px; font-size: 8pt;
}}
QPushButton {{ background: {theme.raised}; border: 1px solid {theme.line}; border-radius: 5px; padding: 5px 10px; }}
QPushButton:hover {{ border-color: {ACCENT}; }}
QPushButton:checked, QPushButton[role=primary] {{ background: {CHOSEN}; color: white; border-color: {ACCENT}; }}
QPushButton:disabled {{ color: {theme.disabled}; background: {theme.panel}; border-color: {theme.line}; }}
QLineEdit, QPlainTextEdit {{ background: {theme.field}; border: 1px solid {theme.line}; border-radius: 4px; }}
QCheckBox::indicator:unchecked {{ background: {theme.field}; border: 1px solid {theme.disabled}; border-radius: 2px; }}
QLineEdit {{ padding: 2px 4px; }}
QLineEdit:focus, QPlainTextEdit:focus {{ border-color: {ACCENT}; }}
QLineEdit:disabled, QComboBox:disabled {{ color: {theme.muted}; }}
QListWidget {{ background: {theme.panel}; border: none; outline: none; font-size: 8pt; }}
QListWidget::item {{ padding-top: 4px; border-radius: 5px; }}
QListWidget::item:selected {{ background: {CHOSEN}; color: white; }}
QScrollArea {{ border: none; }}
QSplitter::handle {{ background: {theme.panel}; }}
QSplitter::handle:hover {{ background: {theme.line}; }}
QToolTip {{ background: {theme.raised}; color: {theme.text}; border: 1px solid {theme.line}; }}
"""


def apply(name: str) -> None:
    application, theme, role = QApplication.instance(), _THEMES[name], QPalette.ColorRole
    assert isinstance(application, QApplication)
    palette = QPalette(QColor(theme.raised), QColor(theme.panel))
    for colour, roles in (
        (theme.text, (role.WindowText, role.Text, role.ButtonText)),
        (theme.field, (role.Base,)),
        (theme.line, (role.Mid,)),
        (CHOSEN, (role.Highlight,)),
        ("white", (role.HighlightedText,)),
        (theme.muted, (role.PlaceholderText,)),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor(theme.disabled))
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_style(theme))


def monospace() -> QFont:
    return QFont(["DejaVu Sans Mono", "Consolas", "Menlo", "monospace"])
