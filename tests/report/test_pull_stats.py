from bot.report.pull_stats import PullRecord, Stats, as_data, as_text
from bot.run import Spend


def pull(state, dollars, *, merged_at=None, reactions=None, unpriced=False):
    spend = Spend(dollars=dollars, unpriced=unpriced)
    return PullRecord(1, state, "2026-03-01T00:00:00Z", merged_at, reactions or {}, spend)


def test_what_was_not_merged_counts_towards_the_cost_of_a_merge():
    pulls = [
        pull("merged", 0.25, merged_at="2026-03-01T01:00:00Z", reactions={"heart": 1, "+1": 1}),
        pull("merged", 0.25, merged_at="2026-03-01T03:00:00Z", reactions={"+1": 2}),
        pull("merged", 0.25, merged_at="2026-04-01T00:00:00Z"),
        pull("closed", 0.50),
        pull("open", 0.25),
    ]
    assert as_text(Stats(pulls)).splitlines() == [
        "Pull requests      5 (3 merged, 1 closed, 1 open)",
        "Time to merge      3 hours (median)",
        "Reactions          +1 (3), heart (1)",
        "Spent              $1.50",
        "Per merged change  $0.50",
    ]


def test_an_unknown_price_is_not_zero():
    stats = Stats([pull("merged", 0.5), pull("closed", 0, unpriced=True)])
    data = as_data(stats)
    assert (data["cost"], data["cost_per_merge"], data["known_cost"]) == (None, None, 0.5)
    assert [one["cost"] for one in data["pulls"]] == [0.5, None]
    assert as_text(stats).count("at least $0.50") == 2


def test_without_a_merge_there_is_no_figure_for_one():
    stats = Stats([pull("open", 0.5)])
    data = as_data(stats)
    assert (data["cost_per_merge"], data["median_seconds_to_merge"]) == (None, None)
    assert "Per merged change" not in as_text(stats)


def test_a_repository_without_pull_requests_says_so():
    assert "no pull requests" in as_text(Stats([]))
    assert as_data(Stats([]))["total"] == 0
