import bz2
import csv
import gzip
import io
import lzma
import pickle
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from widemargin.base.errors import InputError
from widemargin.data import limits
from widemargin.data.dataset import Roles, prepare
from widemargin.data.delimited import read_delimited
from widemargin.data.read import read

CLEAN = (
    "size,weight,town,sold\n"
    "1.5,1200,Köln,yes\n"
    "2.25,1300.5,Bonn,no\n"
    "3,14000,Köln,yes\n"
    "-4,900,Bonn,no\n"
)
FEATURES = [[1.5, 1200, 0, 1], [2.25, 1300.5, 1, 0], [3, 14000, 0, 1], [-4, 900, 1, 0]]
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED_AS = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("14000", "14.000"),
    "thousands spaces": GERMAN.replace("14000", "14\u00a0000"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("1300.5", '"1,300.5"'),
    "currency and percent": CLEAN.replace("900", "$900").replace("2.25", "225%"),
    "typographic digits": CLEAN.replace("-4", "−４"),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "space after each comma": CLEAN.replace(",", ", "),
    "every cell quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "no header": BODY,
    "no header, semicolons": GERMAN.split("\n", 1)[1],
    "no header, a comment": "# made on Monday, by hand\n" + BODY,
    "numbered header": "0,1,2,3\n" + BODY,
    "title": "Sales in the west\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nBy,Ann\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "totals": CLEAN + "Total,17400.5,,\n",
    "empty rows": CLEAN.replace("no\n", "no\n\n,,,\n  \n"),
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator at each end but the header's": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308", 1),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    **{module.__name__: module.compress(CLEAN.encode()) for module in (gzip, bz2, lzma)},
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_table_reads_the_same_however_it_was_saved(dataset_of, form):
    data = dataset_of(SAVED_AS[form])
    encoder = data.encoder.fitted(data.rows)
    assert encoder.encode(data.rows).tolist() == FEATURES
    assert encoder.columns[2].categories == ("bonn", "köln")
    assert data.classes[data.answers].tolist() == ["yes", "no", "yes", "no"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("labels", [("é", "è"), ("€a", "£a"), ("5 µm", "°"), ("a ×", "b ±")])
def test_short_file_of_symbols_keeps_its_spelling(dataset_of, labels, encoding):
    content = "x,y\n1,{}\n2,{}\n".format(*labels).encode(encoding)
    assert set(dataset_of(content).classes) == set(labels)


def test_tab_separated_cells_may_hold_bare_quotes(dataset_of):
    data = dataset_of('x\ty\n1\t"so" good\n2\t"bad\n3\t"bad\n')
    assert (data.classes.tolist(), data.answers.tolist()) == (['"bad', '"so" good'], [1, 0, 0])


def test_skipped_titles_and_totals_are_noted(dataset_of, notes):
    dataset_of("Sales\n" + CLEAN + "Total,17400.5,,\n")
    assert "above line 2" in notes[0]
    assert "totals on line 7" in notes[1]


def test_header_of_bare_numbers_is_noted(dataset_of, notes):
    dataset_of("0,1,2,3\n" + BODY)
    assert "took the numbers on line 1 for column names" in notes[0]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("colour,shape,kind\nred,round,a\nred,flat,b\nblue,flat,a\n", True),
        ("red,round,a\nred,flat,b\nblue,round,a\n", False),
        ("country,1990,2000,2010,rich\nx,5,6,7,0\ny,7,6,9,1\nz,1,1,2,0\n", True),
        ("400,410,420,kind\n.1,.2,.3,a\n.3,.2,.1,b\n.1,.1,.1,a\n.2,.2,.2,b\n", True),
        ("1,2,3,a\n3,2,1,b\n1,1,1,a\n", False),
        ("2024-01-31 10:00,5,a\n2024-02-01 11:30,6,b\n", False),
        ("0,1,kind\n.5,.7,a\n.3,.4,b\n.6,.6,a\n.1,.1,b\n", True),
        ("1,5,7,rare\n3,2,1,b\n1,1,1,b\n", False),
        ("a|b,1,u\nb|c,2,v\n", False),
        (",,1,a\n3,2,1,b\n1,1,1,a\n", False),
    ],
)
def test_first_row_is_a_header_only_if_it_differs_from_the_rest(file_of, content, named):
    table = read(file_of(content))
    assert (table.named, len(table)) == (named, content.count("\n") - named)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        (",,\n,,\n", "has no rows"),
        (HEADER, "has a header but no rows"),
        (CLEAN + "5,6,Bonn\n", "line 6: 3 cells, where the other rows have 4"),
        (CLEAN + "5,5,6,Bonn,no\n", "line 6: 5 cells"),
        ("7,8\n" + BODY, "line 1: 2 cells"),
        (CLEAN.replace("Bonn", '"Bonn', 1), "line 3: a quoted cell does not end"),
        (CLEAN.replace("900", "ca. 900"), 'line 5, column "weight": "ca. 900" is not a number'),
        (CLEAN.replace("900", "inf"), 'line 5, column "weight": "inf" is not a number'),
        (CLEAN.replace("Köln", '"Kö\n\nln"', 1).replace("900", "x"), "line 7, column"),
        (HEADER + "\ncm,kg,,\n" + BODY, 'line 2, column "size": "cm" is not a number'),
        ("a\tb\n1,200\tx\n2,300\ty\n", '"1,200" could have a decimal comma or a thousands comma'),
        (b"\0\0\x08\x01\0\0\0\x04\x07\t\x01\0", "is not text"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be unpacked"),
        (pickle.dumps([1]), "is a pickle"),
        (b"PK\x03\x04" + bytes(20), "is a workbook"),
    ],
)
def test_unreadable_table_is_refused_with_the_place_and_the_cause(dataset_of, content, message):
    with pytest.raises(InputError, match=message):
        dataset_of(content)


def test_docs_state_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
    stated = [f"| {value:,} |" for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert stated
    assert [row for row in stated if row not in page] == []


def test_file_that_unpacks_past_the_limit_is_refused(file_of, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="limit of 10,000 bytes"):
        read(file_of(gzip.compress(b"1,2\n" * 5_000)))


def test_table_wider_than_the_limit_is_refused(file_of):
    with pytest.raises(InputError, match="20,001 columns"):
        read(file_of(("1," * limits.MAX_COLUMNS + "1\n") * 2))


@given(
    st.lists(st.tuples(st.floats(-1e9, 1e9), st.text('ab ,;"\n\té', max_size=6)), min_size=1),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, separator):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerows([("x", "words", "y"), *((x, words, 1) for x, words in rows)])
    frame = read_delimited(text.getvalue(), "text").frame
    assert frame.rows() == [(str(x), words.strip() or None, "1") for x, words in rows]


@given(st.lists(st.sampled_from([*'12.,,;\t \n\n\n"#a?-', "1/2/2024", "total"])).map("".join))
def test_any_text_gives_a_dataset_or_a_clear_error(text):
    with suppress(InputError):
        data = prepare(read_delimited(text, "text"), Roles())
        assert len(data.encoder.fitted(data.rows).encode(data.rows)) == len(data)
