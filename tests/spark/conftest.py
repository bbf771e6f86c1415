"""One local session for all these tests. Under pytest-xdist they stay together on one worker."""

from contextlib import ExitStack, chdir, closing
from pathlib import Path

import pytest

from linkspec.engines.duckdb_engine import DuckDBEngine
from linkspec.engines.resources import Resources
from linkspec.engines.spark_engine import SparkEngine
from linkspec.engines.spark_session import SparkChoice, private_session


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.xdist_group("spark"))
            item.add_marker(pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        # Jobs this short never earn back the time of Java's optimising compiler.
        patch.setenv("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m")
        # A local catalog is kept in the folder where Java starts.
        with chdir(tmp_path_factory.mktemp("java")):
            session = stack.enter_context(
                private_session(SparkChoice("local[2]"), Resources(memory=3 << 30), {})
            )
        yield session


@pytest.fixture(scope="module")
def engines(spark, tmp_path_factory):
    """DuckDB and Spark, each with a folder of its own."""
    folders = tmp_path_factory.mktemp("duckdb"), tmp_path_factory.mktemp("spark")
    with (
        private_session(SparkChoice(session=spark), Resources(), {}) as session,
        closing(DuckDBEngine(folders[0], "test.lk")) as duckdb,
        closing(SparkEngine(session, folders[1], "test.lk")) as on_spark,
    ):
        yield duckdb, on_spark
