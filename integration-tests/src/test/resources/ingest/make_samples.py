"""Writes the pandas and pyarrow samples in this folder. SamplesTest holds their rows as SQL."""
import datetime as dt
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

frame = pd.DataFrame({
    "ts": pd.to_datetime(["2026-01-01 00:10:00.250", "2026-01-01 00:00:00.000", "2026-01-01 01:10:00.000",
                          "2026-01-01 02:10:00.000", "2026-01-01 03:10:00.000"]).as_unit("ns"),
    "id": [1, 0, 2, 3, 4],
    "count": [7, 0, None, 12_000_000_000, -1],
    "amount": [1.234, 0, None, 0.00001, -12.5],
    "ok": [True, True, False, True, False],
    "note": ['é, "x"\ny', "", None, "C:\\temp\\new", "/"],
    "day": pd.to_datetime(["2026-02-01", None, None, "1985-03-04", "2026-01-01"]),
}).iloc[[0, 2, 3, 4]]  # With a gap, the index is stored as a column.
frame.to_csv("pandas.csv")
frame.to_csv("pandas-german.csv", sep=";", decimal=",")
frame.to_json("pandas-columns.json")
frame.to_json("pandas-records.json", orient="records")
frame.to_json("pandas-indented.json", orient="records", indent=2)
frame.to_json("pandas-lines.json", orient="records", lines=True)
frame.to_parquet("pandas.parquet")
frame.to_parquet("pandas-int96.parquet", use_deprecated_int96_timestamps=True, flavor="spark")
frame.to_parquet("pandas-v2.parquet", data_page_version="2.0", compression="lz4", write_page_checksum=True)
frame.to_parquet("pandas-brotli.parquet", compression="brotli")
frame.set_index("ts").rename_axis(None).to_parquet("pandas-time-index.parquet")

spans = pd.DataFrame({"ts": frame["ts"][:1], "span": pd.to_timedelta(["1.5s"]).as_unit("ns")})
spans.to_parquet("pandas-timedelta.parquet")

pq.write_table(pa.table({
    "ts": pa.array([dt.datetime(2026, 1, 1, 0, 10)], pa.timestamp("ms", "Europe/Berlin")),
    "count": pa.array([2**32 - 1], pa.uint32()),
    "amount": pa.array([Decimal("-12345678901234567890.123")], pa.decimal128(30, 3)),
    "note": pa.array([b"bytes"], pa.binary()),
    "ok": pa.nulls(1),
    "clock": pa.array([dt.time(1, 2, 3, 4000)], pa.time32("ms")),
    "numbers": pa.array([[1.0, None]], pa.list_(pa.float64())),
    "doc": pa.array([[("k", {"a": [1, 2], "b": None})]],
                    pa.map_(pa.string(), pa.struct([("a", pa.list_(pa.int8())), ("b", pa.string())]))),
}), "pyarrow-types.parquet", compression="gzip", store_schema=False)
