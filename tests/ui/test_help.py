"""Help shows every page of the manual whole, and finds things in it."""

import re
import tomllib
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QMenu, QWidget

from simloupe.ui.help import manual
from simloupe.ui.help.window import ManualWindow
from simloupe.ui.widgets import theme

PAGES = sorted(manual.FOLDER.rglob("*.md"))


@pytest.fixture
def shown(qtbot):
    qtbot.addWidget(parent := QWidget())
    window = ManualWindow(parent)
    window.resize(1150, 720)
    window.show()
    qtbot.waitExposed(window)
    yield window
    window.close()


def formats(reader):
    block = reader.document().begin()
    while block.isValid():
        yield from (part.format for part in block.textFormats())
        block = block.next()


def heading_at_the_top(reader):
    return reader.cursorForPosition(QPoint(60, 10)).block().text()


def click_link(qtbot, reader, words):
    reader.setTextCursor(reader.document().find(words, 0, QTextDocument.FindFlag.FindCaseSensitively))
    place = reader.cursorRect().center() - QPoint(12, 0)
    qtbot.mouseClick(reader.viewport(), Qt.MouseButton.LeftButton, pos=place)


def test_the_contents_reach_every_page():
    listed = {page for group in manual.contents().values() for page in group.values()}
    assert listed | {manual.INDEX} == set(PAGES)


def test_every_page_fits_and_has_its_pictures_and_links_in_the_wheel(shown):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    patterns = project["tool"]["setuptools"]["package-data"]["simloupe.manual"]
    shipped = {path for pattern in patterns for path in manual.FOLDER.glob(pattern)}
    reader, anchors, links = shown.reader, set(), set()
    for page in PAGES:
        reader.go_to(page)
        assert reader.document().size().width() <= reader.viewport().width(), page
        pictures = [one.toImageFormat().name() for one in formats(reader) if one.isImageFormat()]
        assert len(pictures) == page.read_text("utf-8").count("!["), page
        for picture in map(QUrl, pictures):
            assert Path(picture.toLocalFile()) in shipped, page
            assert not reader.document().resource(QTextDocument.ResourceType.ImageResource.value, picture).isNull()
        for one in formats(reader):
            anchors |= {(page, name) for name in ["", *one.anchorNames()]}
            if (link := QUrl(one.anchorHref())).isLocalFile():
                links.add((Path(link.toLocalFile()), link.fragment()))
    assert len(links) > len(PAGES) and not links - anchors and set(PAGES) <= shipped


def test_a_link_is_followed_and_back_returns(shown, qtbot):
    assert not shown.back.isEnabled()
    click_link(qtbot, shown.reader, "Make a poster")
    assert shown.reader.page.name == "make-a-poster.md" and shown.entries.currentItem().text(0) == "Make a poster"
    assert not re.search(r"^## |\]\(", shown.reader.toPlainText(), re.MULTILINE)
    shown.back.click()
    assert shown.reader.page == manual.INDEX
    shown.forward.click()
    assert heading_at_the_top(shown.reader) == "Make a poster"


def test_a_search_leads_to_the_heading_and_marks_the_words(shown, qtbot):
    qtbot.keyClicks(shown.search, "ORACLE\r")
    assert shown.reader.page.name == "glossary.md" and heading_at_the_top(shown.reader) == "Oracle"
    marked = [mark.cursor.selectedText().lower() for mark in shown.reader.extraSelections()]
    assert marked == ["oracle"] * shown.reader.toPlainText().lower().count("oracle")
    first = shown.reader.source()
    qtbot.keyClicks(shown.search, "\r")
    assert shown.reader.source() != first


@pytest.mark.parametrize("typed", ["oracle zzzz", "racle", "<b>(.*[\\"])
def test_a_search_that_finds_nothing_says_so(shown, qtbot, typed):
    qtbot.keyClicks(shown.search, f"{typed}\r")
    assert shown.entries.topLevelItem(0).text(0).startswith("Nothing") and shown.reader.page == manual.INDEX


def test_the_page_follows_the_theme_and_keeps_its_place(shown, qtbot):
    def link_colours():
        return {one.foreground().color().name() for one in formats(shown.reader) if one.anchorHref()}

    theme.apply("light")
    shown.reader.go_to(manual.FOLDER / "glossary.md")
    shown.reader.verticalScrollBar().setValue(700)
    qtbot.waitUntil(lambda: link_colours() == {theme.CHOSEN})
    theme.apply("dark")
    qtbot.waitUntil(lambda: link_colours() == {theme.ACCENT})
    assert shown.reader.verticalScrollBar().value() == 700


def test_f1_opens_one_manual(driver):
    driver.choose("The manual")
    driver.choose("The manual")
    (opened,) = driver.window.findChildren(ManualWindow)
    assert opened.isVisible() and driver.menus.actions["The manual"].shortcut().toString() == "F1"
    opened.close()


def test_the_manual_names_every_shortcut_and_only_real_menu_items(driver):
    listed = re.split(r"[\s,`]+", (manual.FOLDER / "window.md").read_text("utf-8").replace("`,`", "Comma"))
    for action in driver.menus.actions.values():
        keys = action.shortcut().toString().replace("Pg", "Page").replace(",", "Comma")
        assert keys in listed, action.text()
    menus = {menu.title()[1:]: menu for menu in driver.window.findChildren(QMenu) if menu.title().startswith("&")}
    path = re.compile(rf"\*({'|'.join(menus)}) ▸ ([^*]+)\*")
    named = [found for page in PAGES for found in path.findall(page.read_text("utf-8"))]
    for menu, item in named:
        assert " ".join(item.split()).rstrip("…") in [one.text().rstrip("…") for one in menus[menu].actions()]
    assert named
