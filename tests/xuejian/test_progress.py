import io
import sys

from xuejian import progress


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


def capture_progress(stream, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    with progress.show_progress(progress.READING_LABEL) as report:
        report(0.5)
    return stream.getvalue()


def test_a_terminal_shows_the_label_and_the_elapsed_time(monkeypatch):
    output = capture_progress(FakeTerminal(), monkeypatch)
    assert "Reading the file" in output
    assert "0:00:" in output


def test_a_redirected_stream_gets_no_output(monkeypatch):
    assert capture_progress(io.StringIO(), monkeypatch) == ""
