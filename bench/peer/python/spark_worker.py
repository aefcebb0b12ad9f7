"""Runs Spark on two local cores, with the spark-defaults.conf in SPARK_CONF_DIR."""

from pyspark.sql import SparkSession
from pyspark.sql.functions import from_json
from worker import Rows, serve

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("OFF")


def sql(statement: str) -> Rows:
    result = spark.sql(statement)
    if not result.columns:
        return []
    return [list(row) for row in result.toDF(*(f"c{i}" for i in range(len(result.columns)))).selectExpr(*(f"string(c{i})" for i in range(len(result.columns)))).collect()]


def stream(source: str, target: str, checkpoint: str, options: dict[str, str]) -> None:
    """Appends the rows that have come to one table since the checkpoint to another."""
    rows = spark.readStream.format("iceberg").options(**options).load(source)
    rows.writeStream.format("iceberg").option("checkpointLocation", checkpoint).trigger(availableNow=True).toTable(target).awaitTermination()


def stream_json(broker: str, topic: str, target: str, checkpoint: str) -> None:
    """Appends the JSON messages of a Kafka topic to a table."""
    messages = spark.readStream.format("kafka").options(subscribe=topic, startingOffsets="earliest").option("kafka.bootstrap.servers", broker).load()
    rows = messages.select(from_json(messages.value.cast("string"), spark.table(target).schema).alias("row")).select("row.*")
    rows.writeStream.format("iceberg").option("checkpointLocation", checkpoint).trigger(availableNow=True).toTable(target).awaitTermination()


serve(sql, stream, stream_json)
spark.stop()
