"""Colours and the style sheet. The picture's surroundings are dark in both themes."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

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


def _url(name: str) -> str:
    path = Path(str(files("simloupe.assets") / name))
    return f'url("{path.as_posix()}")'


def _style(theme: _Theme) -> str:
    return f"""
QLabel[role=heading] {{ color: {theme.muted}; font-size: 8pt; font-weight: bold; padding-top: 4px; }}
QLabel[role=title] {{ font-size: 12pt; font-weight: bold; }}
QLabel[role=banner] {{ font-size: 16pt; font-weight: bold; padding-left: 6px; }}
QLabel[role=muted] {{ color: {theme.muted}; }}
QLabel[role=error] {{ color: {theme.error}; }}
QLabel[role=overlay] {{
    background: rgba(8, 10, 15, 190); color: {ON_PICTURE}; border-radius: 6px; padding: 7px; font-size: 8pt;
}}
QPushButton {{ background: {theme.raised}; border: 1px solid {theme.line}; border-radius: 5px; padding: 5px 10px; }}
QPushButton:hover {{ border-color: {ACCENT}; }}
QPushButton:checked, QPushButton[role=primary] {{ background: {CHOSEN}; color: white; border-color: {ACCENT}; }}
QPushButton[role=small] {{ padding: 1px 8px; font-size: 8pt; }}
QPushButton[role=fold] {{
    background: none; color: {theme.muted}; border: none; border-top: 1px solid {theme.line}; border-radius: 0;
    margin-top: 6px; padding: 8px 0 4px 0; text-align: left; font-weight: bold;
}}
QPushButton[role=fold]:hover, QPushButton[role=fold]:focus {{ color: {ACCENT}; }}
QPushButton:disabled {{ color: {theme.disabled}; background: {theme.panel}; border-color: {theme.line}; }}
QLineEdit, QPlainTextEdit {{ background: {theme.field}; border: 1px solid {theme.line}; border-radius: 4px; }}
QCheckBox::indicator {{
    width: 14px; height: 14px; background: {theme.field}; border: 1px solid {theme.disabled}; border-radius: 4px;
}}
QCheckBox::indicator:checked {{ background: {CHOSEN}; border-color: {CHOSEN}; image: {_url("tick.svg")}; }}
QCheckBox::indicator:hover, QCheckBox::indicator:focus {{ border-color: {ACCENT}; }}
QCheckBox::indicator:checked:disabled {{ background: {theme.disabled}; border-color: {theme.disabled}; }}
QComboBox {{
    background: {theme.raised}; border: 1px solid {theme.line}; border-radius: 5px; padding: 3px 2px 3px 7px;
    combobox-popup: 0;
}}
QComboBox:hover, QComboBox:focus {{ border-color: {ACCENT}; }}
QComboBox::drop-down {{ border: none; width: 20px; }}
QComboBox::down-arrow {{ image: {_url("chevron.svg")}; width: 10px; height: 10px; }}
QComboBox QAbstractItemView {{
    background: {theme.raised}; border: 1px solid {theme.line}; outline: none;
    selection-background-color: {CHOSEN}; selection-color: white;
}}
QSlider::groove:horizontal {{ height: 4px; background: {theme.line}; border-radius: 2px; }}
QSlider::sub-page:horizontal:enabled {{ background: {ACCENT}; border-radius: 2px; }}
QSlider::handle:horizontal {{
    width: 10px; margin: -4px 0; background: white; border: 1px solid {ACCENT}; border-radius: 6px;
}}
QSlider::handle:horizontal:disabled {{ background: {theme.panel}; border-color: {theme.disabled}; }}
QLineEdit {{ padding: 2px 4px; }}
QLineEdit[role=search] {{ padding: 5px 12px; border-radius: 14px; font-size: 10pt; }}
QLineEdit:focus, QPlainTextEdit:focus {{ border-color: {ACCENT}; }}
QLineEdit:disabled, QComboBox:disabled {{ color: {theme.muted}; }}
QListWidget {{ background: {theme.panel}; border: none; outline: none; }}
QListWidget::item {{ padding: 3px; border-radius: 5px; }}
QListWidget[role=contents]::item {{ padding: 7px; }}
QListWidget::item:hover {{ background: {theme.raised}; color: {theme.text}; }}
QListWidget::item:selected {{ background: {CHOSEN}; color: white; }}
QListWidget::item:focus {{ border: 1px solid {ACCENT}; }}
QScrollBar {{ background: {theme.panel}; }}
QScrollBar:vertical {{ width: 10px; }}
QScrollBar:horizontal {{ height: 10px; }}
QScrollBar::handle {{ background: {theme.disabled}; border-radius: 3px; margin: 2px; }}
QScrollBar::handle:vertical {{ min-height: 28px; }}
QScrollBar::handle:horizontal {{ min-width: 28px; }}
QScrollBar::handle:hover {{ background: {theme.muted}; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QScrollArea {{ border: none; }}
QSplitter::handle {{ background: {theme.panel}; }}
QSplitter::handle:hover {{ background: {theme.line}; }}
QMenu {{ background: {theme.raised}; border: 1px solid {theme.line}; padding: 3px; }}
QMenu::item:selected {{ background: {CHOSEN}; color: white; }}
QMenu::item:disabled {{ color: {theme.disabled}; }}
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


def is_light() -> bool:
    return QApplication.palette().base().color().lightnessF() > 0.5


def monospace() -> QFont:
    return QFont(["DejaVu Sans Mono", "Consolas", "Menlo", "monospace"])
