"""The gallery, by mouse and by keys."""

from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel

from simloupe.lessons.shipped import shipped_lessons
from simloupe.scenes.files.registry import catalogue
from simloupe.ui.gallery import thumbnails
from support import DISK, small

Key = Qt.Key


@pytest.fixture
def press(driver, qtbot):
    """Keys go wherever the focus is."""
    window = driver.window
    window.activateWindow()
    driver.wait(window.isActiveWindow)
    window.preferences.recent = []

    def keys(*keys, modifier=Qt.NoModifier):
        for key in keys:
            for one in key if isinstance(key, str) else [key]:
                qtbot.keyClick(QApplication.focusWidget(), one, modifier)
        QApplication.processEvents()

    yield keys
    window.gallery.leave()


def titles(driver):
    return [card.item.title for card in driver.window.gallery.page.page.cards if card.isVisible()]


def test_it_is_built_when_first_opened_and_the_run_waits_behind_it(driver, press):
    window, player = driver.window, driver.player
    assert window.gallery.page is None
    player.open(small(DISK))
    press(Key.Key_G, modifier=Qt.ControlModifier)
    assert window.gallery.page.width() == window.width() and not window.view.isVisible() and not player.playing
    press(Key.Key_Down, "t")  # a shortcut of the view's
    assert window.gallery.page.search.text() == "t" and player.wanted.tier == "exact"
    press(Key.Key_Escape)
    assert window.view.isVisible() and window.view.hasFocus() and player.playing
    player.set_playing(False)


def test_every_preset_has_one_card_with_a_picture_and_words_and_none_overlap(driver, press):
    driver.window.gallery.button.click()
    press()
    page = driver.window.gallery.page.page
    cards = [card for card in page.cards if isinstance(card.item.source, str)]
    assert sorted(card.item.source for card in cards) == sorted(catalogue())
    assert all(card.item.description and not card.picture.isNull() for card in page.cards)
    assert all(page.rect().contains(card.geometry()) for card in page.cards)
    assert not any(one.geometry().intersects(other.geometry()) for one, other in combinations(page.cards, 2))
    assert [card.item.source for card in cards if card.is_open] == [driver.player.wanted.scene.name]
    assert len(np.unique(driver.pixels(cards[0]).reshape(-1, 3), axis=0)) > 1000


def test_a_search_and_the_sections_narrow_it_and_enter_opens(driver, press):
    gallery = driver.window.gallery
    gallery.enter()
    gallery.page.contents.setFocus()
    press(Key.Key_End)
    assert len(titles(driver)) == sum(heading.classic for heading in catalogue().values())
    press("TAILS  galax")
    assert titles(driver) == ["Colliding galaxies"]
    press("<b>", Key.Key_Return)
    assert titles(driver) == [] and "<b>" in gallery.page.page.note.text() and gallery.is_open
    gallery.page.search.clear()
    press("three equal masses", Key.Key_Return)
    assert driver.player.wanted.scene.name == "nbody_figure_eight" and driver.window.view.hasFocus()
    driver.player.set_playing(False)


def test_the_arrows_reach_every_card_and_keep_it_in_sight(driver, press):
    driver.window.gallery.enter()
    page = driver.window.gallery.page
    press(Key.Key_Down)
    for card in page.page.cards:
        assert card.hasFocus() and card.visibleRegion().boundingRect() == card.rect()
        press(Key.Key_Right)
    press(Key.Key_Home, Key.Key_Down)
    first, below = page.page.cards[0], QApplication.focusWidget()
    assert below.x() == first.x() and below.y() == min(one.y() for one in page.page.cards if one.y() > first.y())
    press(Key.Key_Up, Key.Key_Up)
    assert page.search.hasFocus()
    press(Key.Key_Tab, Key.Key_Tab, Key.Key_Tab)
    assert page.page.cards[1].hasFocus()


def test_a_file_is_listed_with_its_last_view_and_one_that_has_gone_says_so(driver, press, qtbot, tmp_path):
    window, gallery = driver.window, driver.window.gallery
    driver.show(small("mandelbrot_seahorse", frames=1))
    window.documents.save(path := tmp_path / "R&D zoom 4.6.toml")
    window.preferences.note_recent(tmp_path / "gone.py")
    colour = driver.pixels().mean(axis=(0, 1))
    driver.player.open(small(DISK))
    gallery.enter()
    file, script = gallery.page.page.cards[:2]
    assert titles(driver)[:2] == ["R&D zoom 4.6.toml", "gone.py"] and script.picture.isNull()
    assert np.abs(driver.pixels(file)[: file.width() // 2].mean(axis=(0, 1)) - colour).max() < 20
    qtbot.mouseClick(script, Qt.LeftButton)
    assert window.notice.isVisible() and "gone.py" in window.notice.text()
    gallery.enter()
    qtbot.mouseClick(gallery.page.page.cards[0], Qt.LeftButton)
    assert driver.player.wanted.scene.file == path and not gallery.is_open
    driver.settle()
    window.preferences.recent = []
    gallery.enter()
    assert not thumbnails.of_file(path).exists()


def test_the_lessons_are_listed_once_and_open(driver, press):
    gallery, lessons = driver.window.gallery, shipped_lessons()
    gallery.enter()
    press("lesson integrator", Key.Key_Return)
    assert driver.player.wanted.scene.title == "One planet" and not gallery.is_open
    gallery.enter()
    assert titles(driver)[: len(lessons)] == [lesson.title for lesson in lessons]


def test_a_section_with_one_card_has_room_for_its_words(driver, press):
    press(Key.Key_G, modifier=Qt.ControlModifier)
    press("plummer")
    labels = driver.window.gallery.page.page.findChildren(QLabel)
    (about,) = (label for label in labels if label.isVisible() and "integrator" in label.text())
    assert about.fontMetrics().horizontalAdvance(about.text()) <= about.width()
