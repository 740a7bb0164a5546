import pytest


@pytest.mark.parametrize(
    ("name", "source", "columns", "expected"),
    [
        (
            "a.csv",
            'id,Text\n1,"a ""b""\nc"\n2, d\n\n3\n',
            "text",
            'id,Text\n1,"A ""B""\nC"\n2, D\n\n3\n',
        ),
        (
            "a.csv",
            "a title\nid;text;more\nx;a, b;c\n",
            "text,3",
            "a title\nid;text;more\nx;A, B;C\n",
        ),
        ("a.csv", "sep=|\na|b\n", [2], "sep=|\na|B\n"),
        ("a.csv", "a,b\rc,d\r", 1, "A,b\rC,d\r"),
        ("a.csv", "text\n=sum(a1)\n- a\n", "text", "text\n=sum(a1)\n- A\n"),
        ("a.tsv", '"a" b\tc\nd\t"e\n', "1,2", '"A" B\tC\nD\t"E\n'),
        ("a.tsv", '"a\nb"\tc\n', "1", '"A\nB"\tc\n'),
    ],
)
def test_only_the_chosen_cells_change(convert, name, source, columns, expected):
    assert convert(name, source, columns=columns) == expected


@pytest.mark.parametrize(
    ("translation", "expected"),
    [("b, c", '"b, c"'), ('"b"', '"""b"""'), *((f"{mark}b", f"'{mark}b") for mark in "=+-@")],
)
def test_a_translation_stays_one_cell_of_text(convert, translation, expected):
    assert convert("a.csv", "x,a\n", {"a": translation}, columns=2) == f"x,{expected}\n"


@pytest.mark.parametrize(
    ("source", "columns", "expected"),
    [
        ("id,text\n1,a\n", "body", "asks for 'body', but the columns are 'id', 'text'"),
        ("id,text\n1,a\n", "3", "column 3, but there are 2"),
        ("id,text\n1,a\n", "0", "counts from 1"),
        ("id,text\n1,a\n2,Yes, sir\n", "text", "line 3: expected 2 columns but found 3"),
        ('id,text\n1,"a\n2,b\n', "text", "line 2: a quote"),
        ("\n", "text", "empty"),
    ],
)
def test_a_doubtful_table_is_refused(refusal, source, columns, expected):
    assert expected in refusal("a.csv", source, columns=columns)
