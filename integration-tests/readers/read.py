"""Prints Parquet files as pyarrow, polars or DuckDB reads them. RowPrinter describes the arguments and the output."""

import struct
import sys
from collections.abc import Callable

import pyarrow as pa

# Reads all files, or only their rows in which a column has a value.
Reader = Callable[[list[str], tuple[str, pa.Scalar] | None], pa.Table]

ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def with_pyarrow(paths: list[str], lookup: tuple[str, pa.Scalar] | None) -> pa.Table:
    import pyarrow.parquet

    return pyarrow.parquet.read_table(paths, filters=lookup and [(lookup[0], "=", lookup[1])])


def with_polars(paths: list[str], lookup: tuple[str, pa.Scalar] | None) -> pa.Table:
    import polars

    rows = polars.scan_parquet(paths)
    return (rows.filter(polars.col(lookup[0]) == lookup[1].as_py()) if lookup else rows).collect().to_arrow()


def with_duckdb(paths: list[str], lookup: tuple[str, pa.Scalar] | None) -> pa.Table:
    import duckdb

    rows = duckdb.connect(config={"autoinstall_known_extensions": False}).read_parquet(paths)
    if lookup:
        rows = rows.filter(duckdb.ColumnExpression(lookup[0]) == duckdb.ConstantExpression(lookup[1].as_py()))
    return rows.to_arrow_table()


def without_calendar(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(without_calendar(kind.value_type))
    return pa.int32() if pa.types.is_date32(kind) else pa.int64() if pa.types.is_timestamp(kind) else kind


def show(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool() | int():
            return str(value).lower()
        case float():
            return struct.pack(">d", value).hex()
        case str():
            return f"'{value.translate(ESCAPES)}'"
        case bytes():
            return "x" + value.hex()
        case list():
            return f"[{','.join(map(show, value))}]"
        case _:
            return f"{value:f}"


def main(read: Reader, target: str, arguments: list[str]) -> None:
    end = arguments.index("--")
    lookups, paths = [lookup.split("=", 1) for lookup in arguments[:end]], arguments[end + 1 :]
    table = read(paths, None).flatten()
    found = [len(read(paths, (name, pa.scalar(text).cast(table[name].type)))) for name, text in lookups]
    columns = [column.cast(without_calendar(column.type)).to_pylist() for column in table.columns]
    names = [name.removeprefix("_shardline.") for name in table.column_names]
    with open(target, "w", encoding="utf-8") as out:
        for line in [found, names, *zip(*columns)]:
            print("\t".join(map(show, line)), file=out)


if __name__ == "__main__":
    readers = {"pyarrow": with_pyarrow, "polars": with_polars, "duckdb": with_duckdb}
    main(readers[sys.argv[1]], sys.argv[2], sys.argv[3:])
