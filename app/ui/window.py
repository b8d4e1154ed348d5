"""The main window: it lays the panels out, remembers how, and owns quitting."""

import contextlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QApplication, QMainWindow, QSplitter, QWidget

from simloupe.scenes.errors import InputError, explained
from simloupe.scenes.settings.parameters import Parameters
from simloupe.scenes.viewing.navigation import NavigableParameters
from simloupe.scenes.viewing.tools import plots_of, tools_of
from simloupe.ui.controls.editor import Editor
from simloupe.ui.controls.form import ParameterForm
from simloupe.ui.controls.header import Header
from simloupe.ui.controls.script_bar import ScriptBar
from simloupe.ui.controls.sliders import SliderBar
from simloupe.ui.controls.toolbar import Toolbar
from simloupe.ui.controls.transport import Transport
from simloupe.ui.dialogs import questions
from simloupe.ui.dialogs.battery import BatteryDialog
from simloupe.ui.dialogs.conformance import ConformanceDialog
from simloupe.ui.dialogs.export import ExportDialog
from simloupe.ui.dialogs.poster import PosterDialog
from simloupe.ui.documents.actions import DocumentActions
from simloupe.ui.documents.drops import FileDrops
from simloupe.ui.documents.preferences import Preferences
from simloupe.ui.documents.reloader import Reloader
from simloupe.ui.documents.unsaved import UnsavedWork
from simloupe.ui.gallery.stack import Gallery
from simloupe.ui.lessons.bookmarks import Bookmarks
from simloupe.ui.lessons.document import LessonDocument
from simloupe.ui.lessons.moments import Moments
from simloupe.ui.lessons.panel import LessonPanel
from simloupe.ui.lessons.slide import Slide
from simloupe.ui.panels.column import PanelColumn
from simloupe.ui.panels.comparison import ComparisonPanel
from simloupe.ui.panels.plots import Plots
from simloupe.ui.panels.profile import ProfilePanel
from simloupe.ui.panels.tiers import TierPanel
from simloupe.ui.panels.verification import VerificationPanel
from simloupe.ui.playback.check_log import CheckLog
from simloupe.ui.playback.history import History
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport.capture import Capture
from simloupe.ui.viewport.frame import ViewFrame
from simloupe.ui.viewport.notice import NoticeBar
from simloupe.ui.widgets import parts, theme

_STATUS_MS = 250
_FIRST_SIZE, _TITLE_BAR = QSize(1360, 740), QSize(0, 32)


def _column(*contents: parts.Part, margin: int = 10, grows: parts.Part = "") -> QWidget:
    margins = (margin, margin // 2) * 2
    layout = parts.column(*contents, on=(column := QWidget()), grows=grows, margins=margins, spacing=6 * bool(margin))
    if not grows:
        layout.addStretch()
    return column


def _split(direction: Qt.Orientation, sizes: dict[QWidget, int]) -> QSplitter:
    """The largest part takes any change in size."""
    splitter = QSplitter(direction, childrenCollapsible=False)
    for position, (part, size) in enumerate(sizes.items()):
        splitter.addWidget(part)
        splitter.setStretchFactor(position, int(size == max(sizes.values())))
    splitter.setSizes(list(sizes.values()))
    return splitter


def _navigation_hint(parameters: Parameters) -> str:
    hints = [f"click to {tool.name}" for tool in tools_of(parameters) if tool.takes_a_plain_click][:1]
    if isinstance(parameters, NavigableParameters):
        hints += [f"drag to {'orbit' if parameters.orbits else 'pan'}", "scroll to zoom"]
    return ", ".join(hints).capitalize()


class MainWindow(QMainWindow):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self.preferences, damage = Preferences.load()
        theme.apply(self.preferences.theme)
        self.player, self.check_log, self.history = player, CheckLog(player), History(player)
        self.documents, self.unsaved, self._reloader = (
            DocumentActions(player, self),
            UnsavedWork(player),
            Reloader(player),
        )
        self.viewport = ViewFrame(player)
        self.view, self.overlay = self.viewport.view, self.viewport.overlay
        self.notice = NoticeBar(player, self.viewport)
        self.header = Header(player, self.show_export)
        self.toolbar, self.editor = Toolbar(player, self.view), Editor(player)
        self.script_bar, self.slider_bar = ScriptBar(player, self.view), SliderBar(player)
        self.gallery, self.form = Gallery(player, self.preferences), ParameterForm(player)
        self.gallery.file_chosen.connect(self.open_path)
        self.gallery.browse_asked.connect(lambda: self.attempt(self.documents.choose_scene))
        self.verification, self.plots = VerificationPanel(player, self.check_log, self.view), Plots(player)
        self.transport = Transport(player, self.check_log, self.verification.side_b_log)
        self.capture = Capture(player, self.check_log, self.verification.side_b_log, self.viewport)
        self.plots.save_asked.connect(self.save_plots)
        self.profile, self.tiers = ProfilePanel(player), TierPanel(player)
        self.comparison = ComparisonPanel(player, self.plots.log)
        self.export_dialog, self.battery_dialog = ExportDialog(player, self), BatteryDialog(player, self)
        self.poster_dialog = PosterDialog(player, self)
        self.conformance_dialog: ConformanceDialog | None = None
        self.device_label, self._diagnostics = parts.label("Starting…"), parts.label(role="muted", squeezed=True)
        moments = Moments(player, self.view, self.unsaved, self.plots.log)
        self.bookmarks = Bookmarks(player, moments, self, self.attempt)
        self.lesson = LessonDocument(player, moments, self, self.attempt)
        self.lesson_panel = LessonPanel(self.lesson, self.present)
        badges = (self.verification.badge, self.verification.badge_b)
        self.slide = Slide(self, player, self.lesson, self.plots, badges, self.viewport, self.transport)
        self.documents.lesson_read.connect(self.lesson.open)
        self.lesson.used.connect(self.preferences.note_recent)
        self._splitters = self._lay_out()
        self._hidden_for_full_screen: list[QWidget] = []
        self._follow_scene()
        self._restore_layout()
        # Queued, so that the program that dragged does not wait for a long read or a question.
        FileDrops(self).dropped.connect(self.open_path, Qt.ConnectionType.QueuedConnection)
        self.view.setFocus()
        for part in (self.form, self.editor, self.comparison.form, self.lesson_panel):
            part.finished.connect(self.view.setFocus)
        self.gallery.left.connect(self.view.setFocus)
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._take_back_dropped_keys)
        player.named.connect(self._follow_scene)
        self.documents.used.connect(self.preferences.note_recent)
        self.documents.used.connect(self._warn_of_a_draft)
        player.opened.connect(self._keep_the_screen_full)
        parts.every(_STATUS_MS, self.refresh_status, self)
        if damage:
            self.notice.say(damage)

    def _lay_out(self) -> dict[str, QSplitter]:
        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        settings = _column(self.gallery.button, "Parameters", self.form, grows=self.form)
        left = _split(down, {self.lesson_panel: 440, settings: 250})
        stage = _column(
            self.header,
            self.toolbar,
            self.script_bar,
            self.viewport,
            self.slider_bar,
            self.transport,
            self.slide,
            margin=0,
            grows=self.viewport,
        )
        middle = _split(down, {stage: 530, self.editor: 160})
        studied = (self.comparison, self.profile, self.plots, self.tiers)
        pages = {"Checks": (self.verification,), "Compare and plot": studied}
        right = self.panels = PanelColumn(self.verification.badges, pages)
        self.comparison.started.connect(partial(right.reveal, self.comparison))
        self.profile.drawn.connect(partial(right.reveal, self.profile))
        self.plots.pinned.connect(partial(right.reveal, self.plots))
        body = _split(across, {left: 272, middle: 780, right: 300})
        self._surroundings = (left, right, self.header, self.toolbar, self.editor, self.menuBar(), self.statusBar())
        self.gallery.addWidget(body)
        self.setCentralWidget(self.gallery)
        self.statusBar().addWidget(self._diagnostics, 1)
        self.statusBar().addPermanentWidget(self.device_label)
        self.device_label.setContentsMargins(0, 0, 8, 0)  # a maximised window has no grip beside it
        return {"left": left, "middle": middle, "body": body}

    def _restore_layout(self) -> None:
        states = {name: QByteArray.fromHex(text.encode()) for name, text in self.preferences.layout.items()}
        if not self.restoreGeometry(states.get("window", QByteArray())):
            unseen = QGuiApplication.platformName() == "offscreen"  # whose make-believe screen is tiny
            self.resize(_FIRST_SIZE if unseen else _FIRST_SIZE.boundedTo(self.screen().availableSize() - _TITLE_BAR))
        for name, splitter in self._splitters.items():
            splitter.restoreState(states.get(name, QByteArray()))
        self.overlay.unfolded = self.preferences.timings != "folded"
        self.overlay.setHidden(self.preferences.timings == "hidden")

    def _follow_scene(self) -> None:
        self.setWindowTitle(f"{self.player.wanted.scene.title.replace('[*]', '[*][*]')} – Simloupe")  # [*] is Qt's own

    def _take_back_dropped_keys(self, old: QWidget | None, new: QWidget | None) -> None:
        """Qt hands the keys of a control that is hidden or disabled to the next one, where Space would not pause."""
        dropped = old and new and old.window() is self is new.window() and not (old.isVisible() and old.isEnabled())
        if dropped and self.view.isVisible():
            self.view.setFocus()

    def attempt(self, action: Callable[..., object], *arguments: Any) -> object:
        """Does what the user asked for, or says why it cannot be done."""
        try:
            return action(*arguments)
        except (InputError, OSError) as error:
            self.gallery.leave()  # which would hide the message
            self.notice.say(explained(error) or "")
            return None

    def _warn_of_a_draft(self) -> None:
        if self.editor.has_a_mistake:
            self.notice.say("The file has the last text with no mistake. Mend what you typed, and save again.")

    def open_path(self, path: Path) -> None:
        self.attempt(self.documents.open, path)

    def save_plots(self) -> None:
        self.attempt(self.documents.choose_where_to_save_table, "plots", self.plots.save)

    def show_export(self) -> None:
        self.export_dialog.follow_scene()
        self.export_dialog.show()

    def show_poster(self) -> None:
        if self.player.playing:
            self.player.set_playing(False)
        self.poster_dialog.follow_scene()
        self.poster_dialog.show()

    def show_conformance(self) -> None:
        if self.conformance_dialog is None or self.conformance_dialog.isHidden():
            self.conformance_dialog = ConformanceDialog(self.player.backend, self)
        self.conformance_dialog.show()

    def switch_theme(self) -> None:
        self.preferences.theme = "light" if self.preferences.theme == "dark" else "dark"
        theme.apply(self.preferences.theme)

    def set_full_screen(self, full: bool) -> None:
        """Only the picture and its timeline stay."""
        if full:
            self._hidden_for_full_screen = [part for part in self._surroundings if not part.isHidden()]
        for part in self._hidden_for_full_screen:
            part.setHidden(full)
        state, flag = self.windowState(), Qt.WindowState.WindowFullScreen
        self.setWindowState(state | flag if full else state & ~flag)  # a maximised window stays so

    def present(self) -> None:
        if not self.isFullScreen():
            self.set_full_screen(True)
        self.lesson.go_to(self.lesson.position)

    def _keep_the_screen_full(self) -> None:
        """Another scene has just shown or hidden its own tools and editor."""
        for part in (self.toolbar, self.editor) if self.isFullScreen() else ():
            others = [one for one in self._hidden_for_full_screen if one is not part]
            self._hidden_for_full_screen = others if part.isHidden() else [*others, part]
            part.hide()

    def escape(self) -> None:
        self.gallery.leave()
        self.toolbar.cancel()
        self.player.abandon_tool()
        self.notice.hide()
        self.view.setFocus()
        if self.isFullScreen():
            self.set_full_screen(False)

    def refresh_status(self) -> None:
        player = self.player
        if player.ready:
            self.device_label.setText(f"Running on {player.ready.backend.upper()} ({player.ready.device})")
        plotted = {name for plot in plots_of(player.parameters) for name in plot.series + plot.beside}
        figures = [
            f"{name.replace('_', ' ')} {value:{',' if isinstance(value, int) else '.5g'}}"
            for name, value in player.diagnostics.items()
            if name not in plotted
        ]
        hint = _navigation_hint(player.parameters)
        if self.export_dialog.job.running:
            hint = f"Exporting, {self.export_dialog.progress.text()} (Ctrl+E)"
        elif self.poster_dialog.job.running:
            hint = f"Making a poster, {self.poster_dialog.progress.text()} (Ctrl+P)"
        self._diagnostics.setText("   ·   ".join([f"  {hint}", *figures]))
        self._diagnostics.setToolTip("\n".join(figures))

    def _may_quit(self) -> bool:
        button = questions.Button
        for dialog in (self.export_dialog, self.poster_dialog):
            question = f"An export is running. Stop it and quit? {dialog.resumable}"
            if dialog.job.running and not questions.confirm(self, "Quit", question):
                return False
        if self.editor.has_a_mistake:
            question = "What you typed has a mistake, and so is not saved. Quit anyway?"
            if not questions.confirm(self, "Quit", question):
                return False
        if self.unsaved.in_view:
            choices = button.Save | button.Discard | button.Cancel
            answer = questions.ask(self, "Quit", "Save what you have written or drawn?", choices)
            saved = answer == button.Save and self.attempt(self.documents.choose_where_to_save)
            if not saved and answer != button.Discard:
                return False
        if left := self.unsaved.left_behind:
            titles = ", ".join(dict.fromkeys(scene.title for scene in left))
            question = f"What you wrote or drew earlier, in {titles}, is not saved. Quit anyway?"
            if not questions.confirm(self, "Quit", question):
                self.player.open(left[-1])
                return False
        return self.lesson.may_close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_quit():
            event.ignore()
            return
        self._remember()
        self.gallery.thumbnails.keep()
        self.shut_down()

    def _remember(self) -> None:
        overlay = self.overlay
        self.preferences.timings = "hidden" if overlay.isHidden() else "unfolded" if overlay.unfolded else "folded"
        if not self.isFullScreen():
            states = {name: splitter.saveState() for name, splitter in self._splitters.items()}
            states["window"] = self.saveGeometry()
            self.preferences.layout = {name: state.toHex().toStdString() for name, state in states.items()}
        with contextlib.suppress(InputError, OSError):  # a home that cannot be written is no reason to stay open
            self.preferences.save()

    def shut_down(self) -> None:
        self.verification.dump_check.stop()
        self.comparison.scan.stop()
        self.verification.run_comparison.stop()
        for dialog in (self.export_dialog, self.poster_dialog):
            dialog.stop()
            dialog.close()
        self.battery_dialog.close()
        if self.conformance_dialog:
            self.conformance_dialog.close()
        self.player.close()
