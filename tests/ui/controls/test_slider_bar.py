"""A shape's sliders in the window."""

from simloupe.scenes.files.opening import open_scene


def test_typing_a_slider_makes_a_control_that_changes_the_picture(driver):
    window = driver.window
    driver.show(open_scene("sculpt", {"shape": "sphere(1)", "width": 64, "height": 40}))
    assert not window.slider_bar.isVisible()
    window.editor.fields["shape"].setPlainText("r = slider(0.5, 0.2, 1.5)\nsphere(r)")
    driver.wait(window.slider_bar.isVisible)
    driver.settle()
    before, slider = driver.pixels(), window.slider_bar.sliders["sliders.r"]
    slider.setValue(slider.maximum())
    driver.settle()
    assert window.form.editors["sliders.r"].text() == "1.5"
    assert (abs(driver.pixels() - before) > 30).any(axis=2).mean() > 0.05
    driver.choose("Undo")
    assert slider.value() == 30
