import numpy as np
import pyarrow as pa
import pytest

import hornbeam as hb
from support import needs
from support.awkward_frame import LEARNERS, fitted, rows_to_score
from support.clusters import spark_session

needs.module("pyspark")
needs.program("java")
errors = needs.module("pyspark.errors")
types = needs.module("pyspark.sql.pandas.types")
hs = needs.module("hornbeam.spark")

pytestmark = [
    pytest.mark.no_sanitizer,
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]


@pytest.fixture(scope="module")
def spark():
    # Compiling pays only over more rows than these.
    quick_start = {
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.codegen.wholeStage": "false",
    }
    with spark_session(quick_start) as session:
        session.conf.set("spark.sql.session.timeZone", "America/St_Johns")
        session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 50)
        yield session


@pytest.fixture(scope="module")
def frame(spark):
    """One partition is empty and one is all null."""
    table = pa.Table.from_pandas(rows_to_score(), preserve_index=False)
    schema = types.from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
    rows = spark.createDataFrame(table, schema)
    return rows.repartitionById(3, rows.row.between(100, 149).cast("int")).localCheckpoint()


def test_frames_score_as_in_memory(frame):
    methods = [
        (name, method) for name in LEARNERS for method in ("predict", "apply", "predict_proba")
    ]
    methods.remove(("regression", "predict_proba"))
    columns = [getattr(hs, method)(fitted(name), frame) for name, method in methods]
    scored = frame.select("row", *columns)
    assert scored.columns[1:4] == ["prediction", "leaf", "probability"]
    assert frame.rdd.glom().map(len).collect() == [250, 50, 0]
    _, *found = zip(*sorted(scored.collect()), strict=True)
    for answers, (name, method) in zip(found, methods, strict=True):
        assert list(answers) == getattr(fitted(name), method)(rows_to_score()).tolist()


def test_labels_keep_their_type(spark):
    labels = [
        np.array([False, True]),
        np.array([3, 200], np.uint8),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([1, 2], np.float32),
        np.array([b"a", b"b"]),
        np.array(["2024-01-01", "2024-06-01"], "M8[D]"),
        np.array(["2024-01-01T01", "2024-06-01T02"], "M8[s]"),
        np.array([1, 5], "m8[ms]"),
    ]
    frame = spark.range(2, numPartitions=1)
    models = [hb.CARTClassifier(prune=None).fit([[0], [1]], y).model_ for y in labels]
    found = frame.select([hs.predict(model, frame) for model in models]).collect()
    assert [list(column) for column in zip(*found, strict=True)] == [y.tolist() for y in labels]


def test_a_lone_root_and_columns_without_a_type(spark):
    frame = spark.sql("SELECT NULL AS x, 1 AS y FROM range(0, 3, 1, 1)")
    root = hb.CARTRegressor().fit(np.zeros((2, 2)), [4, 4]).model_
    stump = hb.CARTRegressor(prune=None).fit({"x": ["a", "b", "b"]}, [1, 2, 2]).model_
    assert frame.select(hs.predict(root, frame), hs.predict(stump, frame)).collect() == [(4, 2)] * 3


def test_bad_input(frame):
    model = fitted("cart")
    with pytest.raises(ValueError, match="needs column 'count'"):
        hs.predict(model, frame.drop("count"))
    with pytest.raises(TypeError, match="Spark data frame, got pandas"):
        hs.predict(model, rows_to_score())
    with pytest.raises(ValueError, match="needs a classifier"):
        hs.predict_proba(fitted("regression"), frame)
    zoned = frame.withColumn("clock", frame.instant)
    with pytest.raises(errors.PythonException, match="'clock' holds times with a time zone"):
        zoned.select(hs.predict(model, zoned)).collect()


def test_counting(frame):
    model, rows = fitted("cart"), rows_to_score()
    frame = frame.selectExpr("*", "array('ant', 'bee', 'cow', '?')[row % 4] AS `the.truth`")
    truth = np.array(["ant", "bee", "cow", "?"])[rows.row % 4]
    settings = {"labels": model.classes, "ignore": "?"}
    found = hs.count_confusion(
        frame, "the.truth", hs.predict(model, frame), sample_weight="row", **settings
    )
    expected = hb.ConfusionMatrix(**settings).update(truth, model.predict(rows), rows.row)
    assert found.to_dict() == expected.to_dict()


def test_counting_nothing_and_nulls(frame):
    assert hs.count_confusion(frame.limit(0), "count", "count", 9).total == 0
    with pytest.raises(Exception, match=r"(?i)the truth holds nan"):
        hs.count_confusion(frame, "count", "count", 9)
