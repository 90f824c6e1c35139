"""The run folder and the Parquet schema."""

# Of `run.json` and of the Parquet files alike.
FORMAT_VERSION = 3
