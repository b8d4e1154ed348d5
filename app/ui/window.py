"""The main window: it lays the panels out, and owns the menus and quitting."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QInputDialog,
    QMainWindow,
    QMessageBox,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from simloupe.dumps.reader import open_dump, workloads_in
from simloupe.scenes.errors import InputError, explained
from simloupe.scenes.registry import open_scene
from simloupe.ui import theme
from simloupe.ui.comparison import ComparisonPanel
from simloupe.ui.conformance_dialog import ConformanceDialog
from simloupe.ui.export_dialog import ExportDialog
from simloupe.ui.form import ParameterForm
from simloupe.ui.header import Header
from simloupe.ui.ledger import Ledger
from simloupe.ui.notice import Notice
from simloupe.ui.overlay import TimingOverlay
from simloupe.ui.player import Player
from simloupe.ui.scene_list import SceneList
from simloupe.ui.timers import every
from simloupe.ui.transport import Transport
from simloupe.ui.verification import VerificationPanel
from simloupe.ui.view import View

_STATUS_MS = 250


def _column(*parts: QWidget | str, margin: int = 10, stretched: QWidget | None = None) -> QWidget:
    """A string is a heading."""
    column = QWidget()
    layout = QVBoxLayout(column)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(6 if margin else 0)
    for part in parts:
        layout.addWidget(
            theme.label(part.upper(), "heading") if isinstance(part, str) else part, int(part is stretched)
        )
    if stretched is None:
        layout.addStretch()
    return column


class MainWindow(QMainWindow):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player, self.ledger = player, Ledger(player)
        self.view = View(player)
        self.overlay = TimingOverlay(player, self.view)
        self.header, self.transport = Header(player), Transport(player, self.ledger)
        self.scenes, self.form = SceneList(player), ParameterForm(player)
        self.verification = VerificationPanel(player, self.ledger, self.view)
        self.comparison = ComparisonPanel(player, self.ledger)
        self.export_dialog = ExportDialog(player, self)
        self.conformance_dialog: ConformanceDialog | None = None
        self.notice = Notice()
        self.device_label, self._diagnostics = theme.label("Starting…"), theme.label(role="muted")
        self._lay_out()
        self._add_menus()
        self.setWindowTitle("Simloupe")
        self.setAcceptDrops(True)
        self.resize(1360, 740)
        self.view.setFocus()
        self.header.export.clicked.connect(self.show_export)
        self.scenes.currentRowChanged.connect(lambda _: self.notice.hide())
        player.noticed.connect(self.notice.say)
        every(_STATUS_MS, self.refresh_status, self)

    def _lay_out(self) -> None:
        left = _column("Scenes", self.scenes, "Parameters", self.form, stretched=self.form)
        left.setFixedWidth(260)
        right = QScrollArea(widgetResizable=True)
        right.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        right.setWidget(_column("Verification", self.verification, "Exact against fast", self.comparison))
        right.setFixedWidth(300)
        body = QWidget()
        row = QHBoxLayout(body)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        row.addWidget(left)
        row.addWidget(_column(self.header, self.notice, self.view, self.transport, margin=0, stretched=self.view), 1)
        row.addWidget(right)
        self.setCentralWidget(body)
        self._diagnostics.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.statusBar().addWidget(self._diagnostics, 1)
        self.statusBar().addPermanentWidget(self.device_label)

    def _add_menus(self) -> None:
        player = self.player
        menus: dict[str, list[tuple[str, str, Callable[[], object]]]] = {
            "&File": [
                ("Open scene…", "Ctrl+O", self._choose_scene),
                ("Replay a dump…", "Ctrl+Shift+O", self._choose_dump),
                ("Export…", "Ctrl+E", self.show_export),
                ("Quit", "Ctrl+Q", self.close),
            ],
            "&Run": [
                ("Play or pause", "Space", lambda: player.set_playing(not player.playing)),
                ("Step forward", ".", lambda: player.step(1)),
                ("Step back", ",", lambda: player.step(-1)),
                ("Restart", "Ctrl+R", player.restart),
                ("Switch tier", "T", lambda: player.want(tier="fast" if player.wanted.tier == "exact" else "exact")),
            ],
            "&Tools": [
                ("Show or hide timings", "O", lambda: self.overlay.setVisible(self.overlay.isHidden())),
                ("Conformance…", "", self.show_conformance),
            ],
        }
        for title, actions in menus.items():
            menu = self.menuBar().addMenu(title)
            for text, shortcut, action in actions:
                menu.addAction(text, action).setShortcut(shortcut)

    def show_export(self) -> None:
        self.export_dialog.follow_scene()
        self.export_dialog.show()

    def show_conformance(self) -> None:
        if self.conformance_dialog is None or self.conformance_dialog.isHidden():
            self.conformance_dialog = ConformanceDialog(self.player.backend, self)
        self.conformance_dialog.show()

    def open_path(self, path: Path) -> None:
        """A folder is replayed, and a file is opened as a scene."""
        self.notice.hide()
        try:
            if not path.is_dir():
                self.player.open(open_scene(path))
                return
            names, chosen = workloads_in(path), True
            name = names[0]
            if len(names) > 1:
                name, chosen = QInputDialog.getItem(self, "Replay", "Which dump?", names, editable=False)
            if chosen:
                self.player.open(open_dump(path, name))
        except (InputError, OSError) as error:
            self.notice.say(explained(error) or "")

    def refresh_status(self) -> None:
        player = self.player
        if player.ready:
            self.device_label.setText(f"Running on {player.ready.backend.upper()} ({player.ready.device})")
        figures = [
            f"{name.replace('_', ' ')} {value:{',' if isinstance(value, int) else '.5g'}}"
            for name, value in player.diagnostics.items()
        ]
        self._diagnostics.setText("   ·   ".join([f"  {player.wanted.scene.parameters.navigation_hint}", *figures]))

    def _choose_scene(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self, "Open scene", filter="Scenes and dumps (*.toml *.json)")[0]:
            self.open_path(Path(chosen))

    def _choose_dump(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Replay a dump"):
            self.open_path(Path(chosen))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_path(next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        question = "An export is running. Stop it and quit? Its finished .f32 frames can be resumed."
        if (
            self.export_dialog.running
            and QMessageBox.question(self, "Quit", question) != QMessageBox.StandardButton.Yes
        ):
            event.ignore()
            return
        self.shut_down()

    def shut_down(self) -> None:
        self.export_dialog.stop()
        self.export_dialog.close()
        if self.conformance_dialog:
            self.conformance_dialog.close()
        self.player.close()
