import pytest

from simloupe.engine import budget


@pytest.mark.parametrize(("idle", "checks"), [(0, 100), (0.02, 1000), (0.0009, 100)])
def test_checks_get_their_share_of_busy_time_and_all_idle_time_that_they_fit(monkeypatch, idle, checks):
    """A frame takes 10 ms. A check takes 1 ms here and 4 ms elsewhere, on a clock that the test winds."""
    now, done, allowance = 0.0, 0, budget.TimeBudget(0.05)
    monkeypatch.setattr(budget, "perf_counter", lambda: now)
    for _ in range(1000):
        now += 0.01 + idle
        allowance.grant(idle)
        if allowance.due:
            with allowance.spending(0.004):
                now, done = now + 0.001, done + 1
    assert done == pytest.approx(checks, rel=0.03)
