"""The menus and their shortcuts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFileDialog, QMenu, QMessageBox

from simloupe.dumps.metadata import versions
from simloupe.dumps.outputs import check_outputs
from simloupe.lessons.shipped import shipped_lessons
from simloupe.ui.dialogs.keys import KeysDialog
from simloupe.ui.widgets import parts
from simloupe.ui.window import MainWindow

_Item = tuple[str, str, Callable[[], object]]  # its text, its shortcuts with spaces between, and what it does


class Menus(QObject):
    """Fills a window's menu bar, and lives as long as the window."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.actions: dict[str, QAction] = {}
        menus = {title: window.menuBar().addMenu(title) for title in self._items()}
        for title, items in self._items().items():
            for item in items:
                self._add(menus[title], item) if item else menus[title].addSeparator()
        self.recent = QMenu("Open recent", window)
        menus["&File"].insertMenu(self.actions["Replay a dump…"], self.recent)
        self.recent.aboutToShow.connect(self.list_recent)
        self.bookmarks = menus["&Bookmarks"]
        window.bookmarks.list_in(self.bookmarks)
        window.lesson.enable_with_steps(*(self.actions[text] for text in ("Present", "Next step", "Previous step")))
        shipped = menus["&Lesson"].addMenu("Open an example")
        shipped.aboutToShow.connect(partial(self._list_lessons, shipped))

    def _items(self) -> dict[str, list[_Item | None]]:
        window = self._window
        player, documents = window.player, window.documents
        return {
            "&File": [
                ("Gallery", "Ctrl+G", window.gallery.enter_or_leave),
                ("Open…", "Ctrl+O", documents.choose_scene),
                ("Replay a dump…", "Ctrl+Shift+O", documents.choose_dump),
                None,
                ("Save scene…", "Ctrl+S", documents.choose_where_to_save),
                ("Save bodies, location or surface…", "Ctrl+Shift+S", documents.choose_where_to_save_state),
                ("Save plots as CSV…", "Ctrl+Shift+P", window.save_plots),
                ("Save picture…", "Ctrl+I", window.capture.choose_where_to_save),
                ("Save figure…", "Ctrl+J", partial(window.capture.choose_where_to_save, as_figure=True)),
                ("Export…", "Ctrl+E", window.show_export),
                ("Poster…", "Ctrl+P", window.show_poster),
                None,
                ("Quit", "Ctrl+Q", window.close),
            ],
            "&Edit": [
                ("Undo", "Ctrl+Z Alt+Left", window.history.undo),
                ("Redo", "Ctrl+Shift+Z Ctrl+Y Alt+Right", window.history.redo),
                None,
                ("Copy scene", "Ctrl+C", documents.copy),
                ("Copy picture", "Ctrl+Shift+I", window.capture.copy),
                ("Copy figure", "Ctrl+Shift+J", partial(window.capture.copy, as_figure=True)),
                ("Copy as command line", "Ctrl+Shift+C", documents.copy_command),
                ("Paste scene or location", "Ctrl+V", documents.paste),
            ],
            "&Run": [
                ("Play or pause", "Space", lambda: player.set_playing(not player.playing)),
                ("Step forward", ".", lambda: player.step(1)),
                ("Step back", ",", lambda: player.step(-1)),
                ("Restart", "Ctrl+R", player.restart),
                ("Switch tier", "T", lambda: player.want(tier="fast" if player.wanted.tier == "exact" else "exact")),
                None,
                ("Compare side by side", "C", window.comparison.form.switch),
                ("Pin curves", "P", window.plots.pin_curves),
                None,
                ("Check the whole dump", "", window.verification.dump_check.start_or_stop),
                ("Compare runs of the script", "", window.verification.run_comparison.start_or_stop),
                ("Next failure", "N", window.verification.go_to_next_failure),
            ],
            "&View": [
                ("Show or hide timings", "O", lambda: window.overlay.setVisible(window.overlay.isHidden())),
                ("Light or dark", "Ctrl+L", window.switch_theme),
                ("Full screen", "F11", lambda: window.set_full_screen(not window.isFullScreen())),
                ("Leave a tool or the full screen", "Esc", window.escape),
            ],
            "&Bookmarks": [
                ("Add bookmark…", "Ctrl+D", window.bookmarks.ask_and_add),
                ("Show their folder", "", window.bookmarks.show_folder),
                None,
            ],
            "&Lesson": [
                ("Present", "F5", window.present),
                ("Next step", "PgDown", window.lesson.forward),
                ("Previous step", "PgUp", window.lesson.back),
                None,
                ("Add a step", "Ctrl+Shift+D", window.lesson.add_step),
                ("Save lesson", "", window.lesson.save),
                ("Save lesson as…", "", window.lesson.save_as),
                ("Close lesson", "", window.lesson.close),
                None,
                ("New lesson", "", window.lesson.new),
                ("Make a lesson of the bookmarks", "", lambda: window.lesson.new(window.bookmarks.as_steps())),
            ],
            "&Tools": [
                ("Benchmarks…", "", window.battery_dialog.show),
                ("Conformance…", "", window.show_conformance),
                ("Save timings as a Chrome trace…", "", self._save_trace),
            ],
            "&Help": [
                ("The manual", "F1", self._show_manual),
                ("Mouse and keys", "Shift+F1", self._show_keys),
                ("About Simloupe", "", self._show_about),
            ],
        }

    def _add(self, menu: QMenu, item: _Item) -> None:
        text, shortcuts, does = item
        action = self.actions[text] = menu.addAction(text, partial(self._window.attempt, does))
        action.setShortcuts([QKeySequence(keys) for keys in shortcuts.split()])
        self._window.addAction(action)  # so that its shortcut works while the menus are hidden

    def list_recent(self) -> None:
        self.recent.clear()
        for path in self._window.preferences.recent:
            self.recent.addAction(parts.menu_text(path), partial(self._window.open_path, Path(path)))
        if self.recent.isEmpty():
            self.recent.addAction("Nothing yet").setEnabled(False)

    def _list_lessons(self, menu: QMenu) -> None:
        menu.clear()
        for lesson in shipped_lessons():
            menu.addAction(lesson.title, partial(self._window.open_path, lesson.path))

    def _save_trace(self) -> None:
        if chosen := QFileDialog.getSaveFileName(self._window, "Save timings", "trace.json", "Trace (*.json)")[0]:
            check_outputs([Path(chosen)], self._window.player.wanted.scene.inputs)
            self._window.overlay.save_trace(Path(chosen))

    def _show_manual(self) -> None:
        from simloupe.ui.help.window import ManualWindow

        manual = self._window.findChild(ManualWindow) or ManualWindow(self._window)
        manual.setWindowState(manual.windowState() & ~Qt.WindowState.WindowMinimized)
        manual.show()
        manual.raise_()
        manual.activateWindow()

    def _show_keys(self) -> None:
        keys = {"Drag": "Pan, or orbit", "Shift-drag or right-drag": "Pan a camera", "Scroll": "Zoom"}
        keys["Drop a file"] = "Open it; a folder is replayed"
        for text, action in self.actions.items():
            if shortcut := action.shortcut().toString(QKeySequence.SequenceFormat.NativeText):
                keys[shortcut] = text.removesuffix("…")
        KeysDialog(keys, self._window).show()

    def _show_about(self) -> None:
        packages = ", ".join(f"{package} {number}" for package, number in versions().items())
        words = "<h3>Simloupe</h3><p>Watch, export and check GPU simulations. MIT licence.</p>"
        QMessageBox.about(self._window, "About Simloupe", f"{words}<p>{packages}</p>")
