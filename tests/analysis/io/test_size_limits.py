"""Small files that stand for huge ones are refused by a limit, in a process whose memory is capped."""

import json
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import tifffile
from PIL import Image

from howfar.analysis.io.user_tables import read_table

pytestmark = pytest.mark.slow

READ_EACH = """
import json, resource, sys
from pathlib import Path
from howfar.analysis import UserError
from howfar.analysis.datasets.maps import read_array
from howfar.analysis.datasets.selection import read_split
from howfar.analysis.io.user_tables import TABLE_SUFFIXES, read_table
from howfar.app.operations.backup import restore
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**31))
readers = dict.fromkeys(TABLE_SUFFIXES, lambda path: read_table(path, ["image"]))
readers |= {".mat": lambda path: read_split(path, None), ".zip": lambda path: restore(str(path), path.parent / "new")}
said = {}
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        readers.get(path.suffix, read_array)(path)
    except UserError as error:
        said[path.name] = str(error)
print(json.dumps(said))
"""


def workbook(path, row, column):
    book = openpyxl.Workbook()
    book.active.append(["image"]), book.active.cell(row, column, 1), book.save(path)


def zeros_in_a_zip(path, name, head, megabytes):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open(name, "w") as file:
        file.write(head)
        for _ in range(megabytes):
            file.write(bytes(10**6))


def test_every_reader_refuses_past_its_limit(tmp_path):
    workbook(tmp_path / "far.xlsx", 100_000, 1000), workbook(tmp_path / "farthest.xlsx", 1_048_576, 16_384)
    workbook(tmp_path / "just-over.xlsx", 20_001, 1000)
    repeated = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 10**6])
    pq.write_table(pa.table({"image": repeated}), tmp_path / "repeated.parquet", store_schema=False)
    (tmp_path / "wide.csv").write_text("image" + "," * 5_000_000 + "\n1")
    zeros_in_a_zip(tmp_path / "zeros.npz", "depth.npy", b"", 1200)
    (tmp_path / "backup.zip").hardlink_to(tmp_path / "zeros.npz")
    np.lib.format.open_memmap(tmp_path / "deep.npy", "w+", np.float32, (4000, 4000, 100))
    with h5py.File(tmp_path / "hollow.h5", "w") as file:
        file.create_dataset("depth", (50_000, 50_000), np.float32, chunks=(100, 100))
    tifffile.imwrite(tmp_path / "hollow.tif", shape=(20_000, 20_000), dtype=np.float32)
    Image.new("1", (9000, 9000)).save(tmp_path / "blank.png")
    scipy.io.savemat(tmp_path / "splits.mat", {"testNdxs": np.ones(2_000_000)}, do_compression=True)

    run = subprocess.run([sys.executable, "-c", READ_EACH, tmp_path], capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    said = json.loads(run.stdout)
    assert sorted(said) == sorted(path.name for path in tmp_path.iterdir())
    assert [message for message in said.values() if "the limit of" not in message] == []


def test_a_parquet_files_other_columns_are_never_read(tmp_path):
    pictures = pa.DictionaryArray.from_arrays(np.zeros(5000, np.int32), [bytes(10**6)])
    pq.write_table(pa.table({"photo": pictures, "Image": range(5000)}), path := tmp_path / "t.parquet")
    assert read_table(path, ["image"]).rows["image"].tolist() == list(map(str, range(5000)))
