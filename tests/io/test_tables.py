import csv
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bcus_zoo.errors import InputError
from bcus_zoo.io.files import atomic_write
from bcus_zoo.io.tables import read_table, read_written_csv, write_csv
from tests.sample_files import write

KNOWN = {"image", "patient"}.__contains__


@given(
    cells=st.lists(st.text("aé07 ,;\"'|", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["Scans, 2024; all sites"], []], [["image", ""]]]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_cells_survive_every_dialect(tmp_path_factory, cells, separator, newline, quoting, above, encoding):
    text = io.StringIO()
    rows = [*above, ["image", "patient"], ["", ""], *(["a.png", cell] for cell in cells)]
    csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting).writerows(rows)
    table = read_table(
        write(tmp_path_factory.mktemp("t") / "t.csv", text.getvalue().encode(encoding)), is_column=KNOWN
    )
    assert table.rows == {
        n: {"image": "a.png", "patient": cell} for n, cell in enumerate(cells, len(above) + 3)
    }


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_not_guessed(tmp_path, encoding):
    path = write(tmp_path / "t.csv", "image,patient\na.png,Müller\n".encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read_table(path)
    assert read_table(path, encoding=encoding).rows[2]["patient"] == "Müller"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ('image,patient\na.png,"1\nb.png,2\n', "line 2: a quotation mark"),
        ("image,patient\na.png,Doe, Jane\n", "row 2 has more cells"),
        ("image,patient,patient\na.png,1,2\n", 'two columns named "patient"'),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(write(tmp_path / "t.csv", text), is_column=KNOWN)


def test_a_workbook_reads_as_it_looks(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in (["Our scans"], ["image", "patient"], ["a.png", 7], ["b.png"], ["c.png", 7.0]):
        sheet.append(row)
    sheet["B3"].number_format = sheet["Z1048576"].number_format = "000"
    sheet.merge_cells("B3:B4")
    workbook.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", is_column=KNOWN)
    assert {number: row["patient"] for number, row in table.rows.items()} == {3: "007", 4: "007", 5: "7"}
    with pytest.raises(InputError, match=r"t\.xlsx is damaged"):
        read_table(write(tmp_path / "t.xlsx", "image,patient"))


@given(st.lists(st.text("=+-@'\";,\t\r\n a07é", max_size=6), min_size=1, max_size=8))
def test_written_text_is_no_formula_and_comes_back_exactly(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("t") / "t.csv"
    write_csv(path, pd.DataFrame({"=name": texts, "value": -1.5}))
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))
    pieces = [piece for row in rows for piece in row[0].split(";")]
    assert not any(piece.lstrip().startswith(tuple("=+-@")) for piece in pieces)
    assert rows[1][1] == "-1.5"
    assert read_written_csv(path)["=name"].tolist() == texts


def test_an_interrupted_write_leaves_the_earlier_file(tmp_path):
    path = write(tmp_path / "a.txt", "earlier")

    def interrupted():
        with atomic_write(path) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
