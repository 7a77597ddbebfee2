import codecs
import gzip
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from offline_trainer.data.tables import files, grid, read_table
from offline_trainer.feedback import SeqtuneWarning
from runtime_plugin import SeqtuneError
from runtime_plugin.text_files import read_toml

CLEAN = "system,bzip2,gcc\nalpha,1.5,1200\nbéta,0.25,\ngamma,1234.5,7\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
NAMES = ["alpha", "béta", "gamma"]
NUMBERS = [[1.5, 0.25, 1234.5], [1200, np.nan, 7]]


def read(tmp_path, content):
    path = tmp_path / "times.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path)


def assert_is_clean(table):
    assert table.header == ["system", "bzip2", "gcc"]
    assert table.columns[0].texts().tolist() == NAMES
    np.testing.assert_array_equal([table.numbers(each) for each in table.columns[1:]], NUMBERS)
    assert table.columns[2].blank().tolist() == [False, True, False]


SAVED = {
    "clean": CLEAN,
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200", "1.200").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u202f200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("1234.5", '"1,234.5"'),
    "hint": "sep=;\n" + SEMICOLONS,
    "title": "Times, in seconds\nby the lab\n\n" + CLEAN,
    "long title": "Times, in seconds, by the lab, in March\n" + CLEAN,
    "padded title": "Times;;\n;;\n" + SEMICOLONS,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": CLEAN.replace("alpha", '"alpha"').replace(",1.5", ', "1.5"'),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "NA": CLEAN.replace("0.25,", "0.25,NA"),
    "exponents": CLEAN.replace("1200", "1.2e3").replace("0.25", "25E-2"),
    "joined files": CLEAN.replace("gamma", "\ufeffsystem,bzip2,gcc\ngamma"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_clean_table(tmp_path, form):
    assert_is_clean(read(tmp_path, SAVED[form]))


def test_a_footnote_is_passed_over_with_a_warning(tmp_path):
    with pytest.warns(SeqtuneWarning, match="row 5: passed over"):
        assert_is_clean(read(tmp_path, CLEAN + "Source: the lab\n"))


def test_a_stray_byte_in_toml_does_no_harm_unless_it_is_in_a_value(tmp_path):
    (tmp_path / "k.toml").write_bytes(b"# caf\xe9\n" + 'label = "größe"\n'.encode())
    assert read_toml(tmp_path / "k.toml") == {"label": "größe"}
    (tmp_path / "k.toml").write_bytes('label = "größe"\n'.encode("cp1252"))
    with pytest.raises(SeqtuneError, match=r"k\.toml: a name or a value is not UTF-8"):
        read_toml(tmp_path / "k.toml")


def test_numbers_in_the_header_are_names_only_if_they_rise(tmp_path):
    assert read(tmp_path, "By threads,\nprogram,1,2\ngcc,2.5,1.5\n").header == ["program", "1", "2"]
    with pytest.warns(SeqtuneWarning, match="row 1: is taken as the header"):
        read(tmp_path, "alpha,1.5,2\nbeta,2.5,3\n")


def test_rows_keep_their_numbers_in_the_file(tmp_path):
    assert read(tmp_path, "Title\n\n" + CLEAN.replace("gamma", "\ngamma")).rows.tolist() == [
        4,
        5,
        7,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN.encode("cp1252"), 'line 3: is not UTF-8. Save it as UTF-8.*"CSV UTF-8".$'),
        (CLEAN.encode("utf-16")[:-1], "is not utf-16"),
        ("n,block,ms,notes\n1,1,2.5,a\0\n1,2,3.5,b\n", "line 2 holds a NUL byte"),
        ("a,b\nx,1\ny," + "1" * 131_073, "row 2: a cell is past the limit of 131,072 characters"),
        ("a,b\n", "no rows under its header"),
        ("a,b,c\nx,1,2\nx,1,2\ny,1,2\nz,1,2\ny,1\n", "row 6: has 2 cells, but the header has 3"),
        ("a,b\nx,1\nx,1\ny,1\nz,1\ny,1,5\n", "row 6: has 3 cells, but the header has 2"),
        ("a,b\nx,1.5,2\ny,2.5,3\n", "row 2: has 3 cells, but the header has 2"),
        ('a,b\n1,"x\n2,y\n', "row 2: a quote is left open"),
        ("a;b\nx;1,5\ny;2.5\n", 'row 2, column "b": "1,5" has a decimal comma, but "2.5"'),
        ("a;b\nx;7\ny;1.250\n", 'row 3, column "b": "1.250" .* Write it as 1250 or as 1.2500'),
        ('a,b\nx,"1,250"\n', "Write it as 1250 or as 1,2500"),
        (b"\x7fELF\x02\x01\x01\0\0\0\xff", "is not a text file"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:20], "gzip data is cut"),
        ("\n<!DOCTYPE html>\n<html>", "is a web page"),
        (b"PK\x03\x04 no more", "not an xlsx workbook"),
        (b"\xd0\xcf\x11\xe0 old", "Save it as xlsx or CSV"),
        (b"PAR1\x15\x04 no more", "Parquet data is cut"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(tmp_path, content, message):
    with pytest.raises(SeqtuneError, match=f"times.csv.*{message}"):
        table = read(tmp_path, content)
        table.numbers(table.columns[1])


def test_what_only_python_takes_for_a_number_is_none(tmp_path):
    table = read(tmp_path, "a,b\nx,1_0\ny,1.2.3\nz,2\n")
    np.testing.assert_array_equal(table.numbers(table.columns[1]), [np.nan, np.nan, 2])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_odd_rows_far_down_a_long_file_are_found(tmp_path, monkeypatch, newline):
    monkeypatch.setattr(grid, "_CHUNK_CELLS", 30)
    random = np.random.default_rng(0)
    words = ["a", " padded ", "näme", "'=sum", "a-name-longer-than-sixteen-1", "x" * 200]
    words.append("a-name-longer-than-sixteen-2")
    lines = [f"{random.choice(words)},{random.random()},{'' if i % 7 else i}" for i in range(3000)]
    for at, odd in ((500, ""), (900, ",,"), (1500, "name,time,count"), (2000, "b,1,2,")):
        lines[at] = odd
    text = newline.join(["name,time,count", *lines])
    table = read(tmp_path, text)
    kept = [at for at in range(3000) if at not in (500, 900, 1500)]
    assert table.rows.tolist() == [at + 2 for at in kept]
    for at, column in enumerate(table.columns):
        cells = [lines[row].split(",")[at].strip().lstrip("'") for row in kept]
        assert column.texts().tolist() == cells


def test_frames_parquet_and_workbooks_give_the_clean_table(tmp_path):
    frame = pd.DataFrame({"system": NAMES, "bzip2": NUMBERS[0], "gcc": NUMBERS[1]})
    assert_is_clean(read_table(frame))
    assert_is_clean(read_table(frame.set_index("system")))
    frame.to_parquet(tmp_path / "times.parquet")
    assert_is_clean(read_table(tmp_path / "times.parquet"))
    with pd.ExcelWriter(tmp_path / "times.xlsx") as book:
        pd.DataFrame({"Notes": ["by the lab"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Times", index=False, startrow=2, startcol=1)
    assert_is_clean(read_table(tmp_path / "times.xlsx"))
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for name in ("March", "April"):
            frame.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(SeqtuneError, match='"March", "April" each hold a table'):
        read_table(tmp_path / "two.xlsx")


def test_a_missing_extra_gives_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(SeqtuneError, match=r'pip install "\.\[tables\]"'):
        read(tmp_path, b"PK\x03\x04")


def refused_as_past_a_limit(path, message):
    with pytest.raises(SeqtuneError, match=message) as caught:
        read_table(path)
    assert caught.value.status == "past_limit"


def test_bombs_are_refused_long_before_they_are_unpacked(tmp_path):
    # The damage at the end would be reported if the 4 GiB before it were unpacked.
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"1,2\n" * 2**22) * 256 + b"damage")
    refused_as_past_a_limit(tmp_path / "bomb.gz", "200 times its size")
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", bytes(2**25))
    refused_as_past_a_limit(tmp_path / "bomb.xlsx", "200 times its size")


def test_files_past_a_limit_are_refused(tmp_path):
    path = tmp_path / "huge.csv"
    with open(path, "wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    refused_as_past_a_limit(path, "limit of 1024 MiB")
    path.write_text("a," * (grid.MAX_COLUMNS + 1))
    refused_as_past_a_limit(path, "200,000 columns")
    path.write_text("a," * 2**24)
    refused_as_past_a_limit(path, "a line past the limit")
    path.write_text(CLEAN + "x" * (17 << 20) + "\n")
    refused_as_past_a_limit(path, "a line past the limit of 16 MiB")
