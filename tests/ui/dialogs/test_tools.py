"""The dialogs of the Tools menu."""

from support import small


def test_the_benchmarks_run_in_the_window_and_draw_their_chart(driver):
    dialog = driver.window.battery_dialog
    dialog.show()
    dialog.start([small("stencil5_f32_4096x4096")])
    driver.wait(lambda: not dialog.job.running)
    assert dialog.status.text() == "Done. 0 checks failed."
    assert (driver.pixels(dialog.chart) == (0x4C, 0x9D, 0xFF)).all(axis=-1).sum() > 50
    dialog.close()


def test_conformance_runs_in_the_window(driver):
    driver.window.show_conformance()
    dialog = driver.window.conformance_dialog
    driver.wait(lambda: dialog.summary.text().startswith("Finished"))
    assert " 0 failed" in dialog.summary.text() and dialog.table.topLevelItemCount() > 100
    dialog.close()
