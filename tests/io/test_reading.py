import pytest

import kriging as kg

KERNEL = kg.Exponential(1, 5)
CLEAN = "x,y,head\n0,0,1.5\n4,1,2.5\n2,6,4\n"


def predicted(tmp_path, content):
    (tmp_path / "wells.csv").write_bytes(content)
    return kg.fit(tmp_path / "wells.csv", "head", kernel=KERNEL).predict([[4, 1]]).prediction[0]


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", separator) for separator in [",", ";", "\t", "|", "  ", " , "]),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("x,y,head", "X,Y,Head") + ",,\n\n",
    ],
)
def test_usual_spellings_read_alike(tmp_path, text):
    assert predicted(tmp_path, text.encode()) == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(".", ",").encode(), "more fields than its first line"),
        (CLEAN.replace(",", ";").replace(".", ",").encode(), "text such as '1,5'"),
        (b"x;y;head\n181.072;0;1\n181.025;1;2\n", "decimals or thousands"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"", "Cannot read"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, content, message):
    with pytest.raises(kg.KrigingError, match=message):
        predicted(tmp_path, content)
