"""A file that goes, or is saved with a mistake, while the window shows it."""

import pytest

from simloupe.scenes.files.opening import open_scene

FILES = {
    "planets.csv": ("name,m,x,y,vx,vy\nStar,1,0,0,0,0\nComet,0.001,1,0,0,1\n", {"watch": "Comet"}),
    "plate.svg": (
        '<svg xmlns="http://www.w3.org/2000/svg"><path d="M0 0H4V3H0Z"/></svg>',
        {"dirichlet": "x", "width": 16, "height": 12},
    ),
}


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_text("<,")], ids=["gone", "bad"])
@pytest.mark.parametrize("name", FILES)
def test_the_window_says_so_and_goes_on(driver, qtbot, tmp_path, name, spoil):
    text, settings = FILES[name]
    (path := tmp_path / name).write_text(text)
    driver.show(open_scene(path, settings), 1)
    window = driver.window
    with qtbot.captureExceptions() as raised:
        spoil(path)
        driver.wait(lambda: "last good scene" in window.notice.text())
        window.refresh_status()
        for panel in (window.plots, window.comparison, window.verification, window.overlay):
            panel.refresh()
        window.resize(window.width() + 2, window.height())
        driver.player.step()
        driver.wait(lambda: not driver.player.busy)
        window.grab()
    assert not raised
