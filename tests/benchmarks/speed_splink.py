"""Splink's timed process: `python -m tests.benchmarks.speed_splink CASE DATA OUT [--same-blocks]`."""

import logging
import sys
from pathlib import Path

import duckdb
from splink import DuckDBAPI, Linker, SettingsCreator

from tests.benchmarks import speed_splink_models
from tests.benchmarks.speed_cases import CASES, read

# Only the time depends on this. Accuracy is scored later from the saved model, at every threshold.
THRESHOLD = 0.95


def model_of(case):
    return getattr(speed_splink_models, case.model)()


def register(case, data):
    """The sources as Splink tables, with their ids and fields and without the truth."""
    connection = duckdb.connect()
    api = DuckDBAPI(connection)
    columns = f"{case.id} AS unique_id, {model_of(case).columns}"
    for source, file in case.files.items():
        read(connection, data / file).project(columns).create(source)
    return [api.register(source, dataset_display_name=source) for source in case.files]


def train(case, tables, same_blocks):
    model = model_of(case)
    settings = SettingsCreator(
        link_type="dedupe_only" if case.is_dedupe else "link_only",
        comparisons=model.comparisons,
        blocking_rules_to_generate_predictions=(same_blocks and model.spec_blocks) or model.blocks,
        retain_matching_columns=False,
        retain_intermediate_calculation_columns=False,
    )
    if not model.sure_matches:
        settings.probability_two_random_records_match = 1 / len(tables[0].as_duckdbpyrelation())
    linker = Linker(tables, settings, log_level=logging.ERROR)
    if model.sure_matches:
        linker.training.estimate_probability_two_random_records_match(model.sure_matches, model.recall)
    linker.training.estimate_u_using_random_sampling(max_pairs=model.u_pairs, seed=1)
    for block in model.training_blocks:
        linker.training.estimate_parameters_using_expectation_maximisation(
            block, estimate_without_term_frequencies=model.train_on_patterns
        )
    return linker


def run(case, data, out, same_blocks):
    linker = train(case, register(case, data), same_blocks)
    links = linker.inference.predict(threshold_match_probability=THRESHOLD)
    if case.is_dedupe:
        clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(links, THRESHOLD)
    else:
        clusters = linker.clustering.cluster_using_single_best_links(links, list(case.files), THRESHOLD)
    links.to_csv(str(out / "links.csv"))
    columns = "unique_id, cluster_id" if case.is_dedupe else "source_dataset, unique_id, cluster_id"
    clusters.as_duckdbpyrelation().project(columns).write_csv(str(out / "clusters.csv"))
    linker.misc.save_model_to_json(str(out / "model.json"))


if __name__ == "__main__":
    run(CASES[sys.argv[1]], Path(sys.argv[2]), Path(sys.argv[3]), "--same-blocks" in sys.argv)
