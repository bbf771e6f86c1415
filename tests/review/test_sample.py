"""Design-based precision and recall, against the truth."""

from collections import Counter

import numpy as np
import pytest

import linkspec
from linkspec.jobs.labels_file import read_labels
from linkspec.linkage.label_estimates import STRATA, Stratum, allocate, draw, measure
from tests.review.projects import PAIR, fill_workbook, pairs_of, people, sheet_rows, truth_of, write


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """With few fields, and one cut, it makes errors of both kinds."""
    folder = tmp_path_factory.mktemp("sampled")
    tail = "compare birth_date never\ncompare postcode never\nblock on surname, sex\n"
    return linkspec.run(people(folder, tail=tail), out=folder / "out", report=False)


def true_rates(result):
    truth = result.summary["evaluation"]
    inside = truth["matches"] - truth["missed_by_blocking"]
    return {"precision": truth["precision"], "recall": (truth["matches"] - truth["missed_links"]) / inside}


def labelled(result, size, **options):
    """Rows of a sample, labelled by the truth."""
    is_match = truth_of(result.out.parent)
    rows = sheet_rows(linkspec.review(result.out, sample=size, **options).path)
    return [row | {"label": is_match([row[name] for name in PAIR])} for row in rows]


@pytest.fixture(scope="module")
def sample(linked):
    return labelled(linked, 300, workbook=True)


def measured(linked, *files):
    result = linkspec.run(linked.out.parent / "job.lk", labels=files)
    return result.summary["labels"]["sample"], str(result)


def test_labelling_every_pair_gives_the_true_rates(linked, tmp_path):
    is_match, path = truth_of(linked.out.parent), tmp_path / "all.xlsx"
    assert linkspec.review(linked.out, sample=10**6, out=path).pairs == linked.summary["pairs"]["candidates"]
    fill_workbook(path, lambda names: "m" if is_match(names) else "n")
    measures = measured(linked, path)[0]["measures"]
    for name, true in true_rates(linked).items():
        assert true < 1
        assert [measures[name]["estimate"], *measures[name]["interval"]] == pytest.approx([true] * 3)


def test_a_sample_judges_the_run_before_its_labels(linked, sample, tmp_path):
    links = pairs_of(linked.links)
    assert all(
        (tuple(row[name] for name in PAIR) in links) == row["stratum"].startswith("link") for row in sample
    )
    facts, shown = measured(linked, write(tmp_path / "labels.csv", sample))
    assert facts["current"] and facts["labelled"] == 300
    for name, true in true_rates(linked).items():
        low, high = facts["measures"][name]["interval"]
        assert low <= true <= high < low + 0.2
    model = linked.summary["errors"]["precision"]["estimate"]
    assert facts["measures"]["precision"]["model"] == pytest.approx(model, abs=1e-4)
    assert "by labels" in shown and "by the model" in shown


def test_parts_make_up_the_sample(linked, sample, tmp_path):
    parts = [labelled(linked, 300, part=(k, 2), out=tmp_path / f"{k}.xlsx") for k in (1, 2)]
    assert parts[0] + parts[1] == sample


@pytest.mark.parametrize("spelling", ["{:,}", "{:.2f}", "{:E}"])
def test_sizes_as_a_spreadsheet_may_format_them(linked, sample, tmp_path, spelling):
    rows = [row | {"stratum_size": spelling.format(int(row["stratum_size"]))} for row in sample]
    given = read_labels(write(tmp_path / "labels.csv", rows), ["a", "b"])
    assert [row.drawn.size for row in given] == [int(row["stratum_size"]) for row in sample]


def test_a_lost_stratum_gives_no_estimate(linked, sample, tmp_path):
    rows = [row for row in sample if row["stratum"] != sample[0]["stratum"]]
    facts, shown = measured(linked, write(tmp_path / "labels.csv", rows))
    assert facts["measures"] is None and "There is no estimate" in shown


def test_a_stratum_left_blank_gives_no_estimate_that_needs_it(linked, sample, tmp_path):
    rows = [row | {"label": ""} if row["stratum"].startswith("non_link") else row for row in sample]
    facts, shown = measured(linked, write(tmp_path / "labels.csv", rows))
    assert facts["measures"]["precision"]["estimate"] and facts["measures"]["recall"]["estimate"] is None
    assert "No pair has been decided in: non_link" in " ".join(shown.split())


def test_estimates_are_unbiased_and_intervals_cover_though_the_model_is_wrong():
    sizes = np.array([4000, 600, 200, 100, 50, 50, 300, 2000, 20_000])
    matches = np.array([3980, 570, 160, 50, 30, 10, 60, 40, 0])
    believed = sizes * [0.99999, 0.999, 0.96, 0.7, 0.6, 0.3, 0.05, 0.002, 1e-6]
    stratum = np.repeat(np.arange(9), sizes)
    is_match = np.concatenate([np.arange(size) < count for size, count in zip(sizes, matches, strict=True)])
    design = list(zip(STRATA, sizes.tolist(), believed.tolist(), strict=True))
    taken = dict(enumerate(allocate([Stratum.named(*row) for row in design], 400)))
    assert sum(taken.values()) == 400

    truth = {"precision": matches[:4].sum() / sizes[:4].sum(), "recall": matches[:6].sum() / matches.sum()}
    found = []
    for seed in range(60):
        rows = draw(np.arange(len(stratum)), stratum, taken, seed)
        assert Counter(stratum[rows].tolist()) == taken
        yes = np.bincount(stratum[rows], is_match[rows]).astype(int)
        found.append(measure([Stratum.named(*design[n], yes[n], taken[n] - yes[n]) for n in taken], seed))
    for name, true in truth.items():
        results = [getattr(measures, name) for measures in found]
        assert np.mean([result.estimate for result in results]) == pytest.approx(true, abs=0.004)
        assert sum(result.interval[0] <= true <= result.interval[1] for result in results) >= 57


def test_one_large_stratum_has_clopper_and_pearsons_interval():
    from scipy.stats import binomtest

    exact = binomtest(95, 100).proportion_ci()
    precision = measure([Stratum("link", 10**7, 10**7, matches=95, non_matches=5)], 1).precision
    assert precision.interval == pytest.approx(exact, abs=0.002)
    hedged = measure([Stratum("link", 10**7, 10**7, matches=95, non_matches=5, unsure=10)], 1).precision
    assert hedged.estimate == 0.95 and hedged.interval[0] < exact.low - 0.05
