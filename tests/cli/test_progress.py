from sweep.cli import progress


def test_the_time_left_of_an_endless_sweep(monkeypatch, capsys):
    clock = iter(range(0, 10**6, 1000))
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    with progress.shown_progress() as shown:
        for done in (1, 2, 3):
            shown.update(done, 3 * 10**18, 0)
    assert "years left" in capsys.readouterr().err


def test_a_slow_case_is_named_for_as_long_as_it_is_heard_of(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    with progress.shown_progress() as shown:
        shown.slow("pooling (size=9) has run for 7 s")
        shown.update(1, 9, 0)
        now[0] = 100
        shown.update(2, 9, 0)
    first, second = capsys.readouterr().err.splitlines()
    assert (first.endswith("; pooling (size=9) has run for 7 s"), "pooling" in second) == (True, False)
