"""Writes the test files with pyarrow, so that they do not come from the library that reads them."""
import datetime as dt
import decimal
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

moment = dt.datetime(2024, 2, 29, 12, 30, 45, 120000)
scalars = pa.table({
    "text": ["caf\u00e9 \"\n\x00", None],
    "kind": pa.array(["a", "a"]).dictionary_encode(),
    "i8": pa.array([-128, None], pa.int8()),
    "i64": [9007199254740993, -2**63],
    "u32": pa.array([2**32 - 1, 0], pa.uint32()),
    "u64": pa.array([2**64 - 1, 0], pa.uint64()),
    "f16": pa.array([1.5, -0.25]).cast(pa.float16()),
    "f32": pa.array([0.1, 2], pa.float32()),
    "f64": [0.7, 1e-7],
    "flag": [True, False],
    "nothing": [None, None],
    "bytes": [b"\xff\x00", b"plain"],
    "money": pa.array([decimal.Decimal("12345678901234567890.10"), decimal.Decimal("-0.05")], pa.decimal128(25, 2)),
    "day": [moment.date(), dt.date(1969, 12, 31)],
    "clock": [moment.time(), dt.time(0)],
    "local": pa.array([moment, None], pa.timestamp("ms")),
    "utc": pa.array([moment, None], pa.timestamp("ns", "UTC")),
    "uuid": pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()),
    "json": pa.array(['{"b": 1.50, "a": []}', None], pa.json_()),
})
pq.write_table(scalars, "scalars.parquet", store_schema=False, write_statistics=False)

nested = pa.table({
    "lists": [[[1, None], [], None, [2]], [], None, [[3]]],
    "turns": [[{"role": "user", "parts": ["a", "b"]}, None], [{"role": None, "parts": []}], None, []],
    "answer": [{"z": 1, "a": {"text": ["x"]}}, {"z": None, "a": None}, None, {"z": 2, "a": {"text": None}}],
    "by_name": pa.array([[("z", 1), ("a", None)], [], None, [("k", 3)]], pa.map_(pa.string(), pa.int32())),
    "by_number": pa.array([[(9, "x"), (10, "y")], None, None, []], pa.map_(pa.int32(), pa.string())),
})
pq.write_table(nested, "nested.parquet", store_schema=False, write_statistics=False, row_group_size=3,
               compression="zstd", data_page_version="2.0", data_page_size=1, write_batch_size=1)

pq.write_table(pa.table({"at": [moment], "x": [1.0]}), "int96.parquet", store_schema=False,
               use_deprecated_int96_timestamps=True, compression="gzip")
pq.write_table(pa.table({"x": [1.0, float("nan")]}), "nan.parquet", store_schema=False)
