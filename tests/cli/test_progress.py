import io
import sys

from simloupe.cli.progress import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_log_gets_an_occasional_plain_line(capsys):
    with progress() as show:
        for done in range(100):
            show(f"{done} of 100", done, 100)
    assert capsys.readouterr() == ("", "0 of 100\n")


def test_a_terminal_gets_a_bar_and_piped_results_stay_on_standard_output(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress() as show:
        show("[red] 7 of 9", 7, 9)
        print("a result")
    assert capsys.readouterr().out == "a result\n"
    assert "[red] 7 of 9" in terminal.getvalue() and "a result" not in terminal.getvalue()
