"""Reaching Spark: a session of our own, or a private copy of the caller's."""

from __future__ import annotations

import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from linkspec.engines.base import EngineError
from linkspec.engines.resources import Resources
from linkspec.errors import LimitError, LinkspecError
from linkspec.output.scratch import Scratch, disk_full

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

OLDEST_SPARK = (4, 3)  # the first with `jaro_winkler_similarity`
OLDEST_JAVA = 17
_INSTALL = 'pip install "linkspec[spark]"'
_MEBIBYTES_A_THREAD = 512
_JAVA_OPTIONS = "-Xss16m -XX:+UseParallelGC"
_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class SparkChoice:
    """With neither a `master` nor a `session`, the active session is used, or else a local one is started."""

    master: str | None = None  # as for spark-submit, or sc://… for Spark Connect
    session: Any = None
    tables_to: str | None = None  # a folder to which the executors write the result tables


def is_spark_frame(value: object) -> bool:
    frames = sys.modules.get("pyspark.sql.dataframe")
    return frames is not None and isinstance(value, frames.DataFrame)


def frame_view(source: str) -> str:
    return f"frame_{source}"


def is_connect(session: SparkSession) -> bool:
    return ".connect." in type(session).__module__


@contextmanager
def private_session(
    choice: SparkChoice, resources: Resources, stand_ins: Mapping[str, Any]
) -> Iterator[SparkSession]:
    """Its views and settings are its own. It has a `frame_view` of each Spark frame in `stand_ins`."""
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise LinkspecError("the Spark engine needs PySpark, which is not installed", _INSTALL) from None
    frames = {name: frame for name, frame in stand_ins.items() if is_spark_frame(frame)}
    with ExitStack() as cleanup:
        cleanup.enter_context(_quiet())
        with explained("start a session"):
            shared = choice.session or next((frame.sparkSession for frame in frames.values()), None)
            shared = shared or (None if choice.master else SparkSession.getActiveSession())
            if shared is None:
                shared = _start(choice.master, resources, cleanup)
            elif choice.master or resources != Resources():
                raise LinkspecError(
                    "a running Spark session has its own master, threads and memory",
                    "leave those out here, and set them where the session is made",
                )
            elif not hasattr(shared, "createDataFrame"):
                raise LinkspecError(f"`spark` is a {type(shared).__name__}, not a SparkSession")
            _check_version(shared.version)
            session = _copy(shared, frames, cleanup)
        yield session


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Spark's errors, with their first cause in place of a stack of Java calls."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JError, ConnectionError) as error:
        detail = str(error)
        if re.search("No space left on device|Disk quota exceeded", detail):
            raise disk_full(doing) from None
        if re.search("OutOfMemoryError|OUT_OF_MEMORY|maxResultSize", detail):
            raise LimitError(
                f"Spark has not enough memory to {doing}",
                "raise --memory-limit or, on a cluster, spark.executor.memory; or use tighter blocks",
            ) from None
        if re.search("No module named '(linkspec|numpy|pyarrow|scipy)", detail):
            raise LinkspecError(
                "the executors' Python lacks linkspec",
                "install it there, or ship an environment as docs/spark.md shows",
            ) from None
        causes = re.findall(r"^(?:Caused by|): [\w.$]+: (.+)|^\w+Error: (.+)", detail, re.MULTILINE)
        cause = "".join(causes[-1]) if causes else detail.strip().partition("\n")[0]
        raise EngineError(f"Spark could not {doing}: {cause[:300]}", detail) from error


def _start(master: str | None, resources: Resources, cleanup: ExitStack) -> SparkSession:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    master = master or os.environ.get("SPARK_REMOTE")
    if master and master.startswith("sc://"):
        return _connect(master, cleanup)
    if SparkContext._active_spark_context:
        raise LinkspecError(
            "Spark is already running in this process, so it cannot start on another master",
            "hand over that session, as in `spark=session`, or stop it first",
        )
    settings = {"spark.app.name": "linkspec"}
    # Under spark-submit, Java is running already and has its settings.
    if master or "PYSPARK_GATEWAY_PORT" not in os.environ:
        _check_java()
        threads = resources.threads or os.cpu_count() or 1
        settings["spark.master"] = master = master or f"local[{threads}]"
        if master.startswith("local"):
            settings |= _local_settings(threads, cleanup)
        if resources.memory:
            settings["spark.driver.memory"] = f"{max(resources.memory >> 20, _MEBIBYTES_A_THREAD)}m"
    settings |= {
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.rdd.compress": "true",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.codegen.cache.maxEntries": "1000",
        "spark.sql.session.timeZone": "UTC",
        "spark.ui.showConsoleProgress": "false",
    }
    if threading.current_thread() is threading.main_thread():  # PySpark's handler would outlive its session.
        cleanup.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
    session = SparkSession.builder.config(map=dict(settings)).enableHiveSupport().getOrCreate()
    cleanup.callback(_stop, session)
    return session


def _local_settings(threads: int, cleanup: ExitStack) -> dict[str, str]:
    """Nothing listens beyond this machine, and all that Spark spills goes to a private folder."""
    scratch = Scratch()
    cleanup.callback(scratch.remove)
    log = scratch.path / "log4j2.properties"
    # Spark puts its own settings in place of any that name no appender, and remarks on any other level.
    log.write_text(
        "appender.none.type = Null\nappender.none.name = none\n"
        "rootLogger.level = warn\nrootLogger.appenderRef.none.ref = none\n"
    )
    for name, value in {"SPARK_LOCAL_IP": _LOOPBACK, "PYSPARK_PYTHON": sys.executable}.items():
        if name not in os.environ:
            os.environ[name] = value
            cleanup.callback(os.environ.pop, name, None)
    return {
        "spark.driver.host": _LOOPBACK,
        "spark.driver.bindAddress": _LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.sql.ui.retainedExecutions": "20",
        "spark.local.dir": str(scratch.path),
        "spark.driver.memory": f"{max(threads, 2) * _MEBIBYTES_A_THREAD}m",
        "spark.driver.defaultJavaOptions": f"{_JAVA_OPTIONS} -Dlog4j2.configurationFile={log.as_uri()}",
    }


def _connect(address: str, cleanup: ExitStack) -> SparkSession:
    try:
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession as Remote
    except ImportError:
        raise LinkspecError("Spark Connect needs packages that are not installed", _INSTALL) from None
    session = Remote(address)
    cleanup.callback(_release, session)
    # PySpark would try a wrong address for ten minutes.
    session.client.set_retry_policies([DefaultPolicy(max_retries=3)])
    try:
        _check_version(session.version)
    except LinkspecError:
        raise
    except Exception:
        raise LinkspecError(
            f"no Spark Connect server answers at {address.partition(';')[0]}",
            "check the address, and that the server is running",
        ) from None
    session.client.set_retry_policies([DefaultPolicy()])
    return session  # type: ignore[return-value]


def _copy(shared: Any, frames: Mapping[str, Any], cleanup: ExitStack) -> SparkSession:
    """A frame belongs to its session, so it crosses over as a view."""
    views = {name: f"linkspec_{uuid.uuid4().hex}" for name in frames}
    try:
        for name, frame in frames.items():
            frame.createTempView(views[name])
        if is_connect(shared):
            session = shared.cloneSession()
            cleanup.callback(_release, session)
            # PySpark gives each checkpoint to the thread's active session, and has no public way to set that.
            active = type(session)._active_session
            cleanup.callback(setattr, active, "session", getattr(active, "session", None))
            active.session = session
        else:
            session = type(shared)(shared.sparkContext, shared._jsparkSession.cloneSession())
        for name, view in views.items():
            session.table(view).createOrReplaceTempView(f"`{frame_view(name).replace('`', '``')}`")
    finally:
        for name, frame in frames.items():
            frame.sparkSession.catalog.dropTempView(views[name])
    return session


def _stop(session: SparkSession) -> None:
    with suppress(Exception):  # Java may have died first.
        session.stop()


def _release(session: Any) -> None:
    """`stop` would also end a Connect server that the caller started in this process."""
    session.release_session_on_close = False
    session.client.set_retry_policies([])
    with suppress(Exception):
        session.client.release_session()
    session.client.close()


def _check_version(version: str) -> None:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_SPARK:
        wanted = ".".join(map(str, OLDEST_SPARK))
        raise LinkspecError(f"this is Spark {version}, and linkspec needs {wanted} or later", _INSTALL)


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    fix = f"install Java {OLDEST_JAVA} or 21, as with `apt install default-jre-headless`, or set JAVA_HOME"
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr if java else ""
    version = re.search(r'version "(?:1\.)?(\d+)', said)
    if version is None:
        where = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise LinkspecError(f"the Spark engine needs Java, and there is none {where}", fix)
    if int(version[1]) < OLDEST_JAVA:
        raise LinkspecError(f"{java} is Java {version[1]}, which is too old for Spark", fix)


@contextmanager
def _quiet() -> Iterator[None]:
    """PySpark logs each error that it also raises, and warns of pandas, which no step here uses."""
    from pyspark.logger import PySparkLogger

    loggers = [PySparkLogger.getLogger(f"{kind}QueryContextLogger") for kind in ("SQL", "DataFrame")]

    def never(record: logging.LogRecord) -> bool:
        return False

    with warnings.catch_warnings(), ExitStack() as restore:
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        for logger in loggers:
            logger.addFilter(never)
            restore.callback(logger.removeFilter, never)
        yield
