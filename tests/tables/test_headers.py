"""No row that holds numbers is lost without being counted."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import kriging as kg
from kriging.tables.provenance import provenance_of, row_labels

KERNEL = "Exponential(1, 50)"
ROWS = [f"{k},{500 + 7.5 * k},{800 + k * k % 23}.5,{50 + k % 7}.25,FLOOR" for k in range(1, 13)]
HEADER = "id,x,y,height,code"


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        (tmp_path / "a.txt").write_text("\n".join(lines) + "\n")
        return tmp_path / "a.txt"

    return save


@pytest.mark.parametrize("ending", [[], ["", "End of job"], ["End,of,the,job"]])
@pytest.mark.parametrize("place", [0, 1, 6, 12])
def test_a_sample_with_a_lettered_id_is_no_header(saved, place, ending):
    path = saved(*ROWS[:place], "K1,520.5,833.5,52.5,FLOOR", *ROWS[place:], *ending)
    assert kg.fit(path, "4", x="2", y="3", kernel=KERNEL).n_samples == 13


@pytest.mark.parametrize("header", [HEADER, "id,across,up,height,code"])
def test_data_above_the_header_is_refused_until_it_is_marked(saved, header):
    with pytest.raises(kg.KrigingError, match=r"rows 1, 2, 3 look like data.* in row 4"):
        kg.read(saved(*ROWS[:3], header, *ROWS[3:]))
    table = kg.read(saved(*(f"#{row}" for row in ROWS[:3]), header, *ROWS[3:]))
    assert len(table) == 9
    assert "Skipped rows 1, 2, 3" in provenance_of(table).notes[0]


def test_hemispheres_are_no_header(saved):
    assert len(kg.read(saved(*(f"52.{k},N,5.{k},E,{k}" for k in range(9))))) == 9


def test_years_may_name_columns(saved):
    rows = [row.replace("FLOOR", "7") for row in ROWS]
    assert list(kg.read(saved("id,across,up,2019,2020", *rows)))[-2:] == ["2019", "2020"]


@pytest.mark.parametrize("name", ["SD", "Max", "MIN"])
def test_a_last_sample_may_be_named_like_a_statistic(saved, name):
    assert len(kg.read(saved(HEADER, *ROWS, f"{name},540,811,53,FLOOR"))) == 13


@pytest.mark.parametrize("row", ["Max,590,818.5,56.25,", "Max,,,56.25,", "Mean,548.8,809,53,"])
def test_a_labelled_statistic_is_skipped(saved, row):
    assert len(kg.read(saved(HEADER, *ROWS, row))) == 12


def test_a_skipped_target_is_reported(saved):
    model = kg.fit(saved(HEADER, *ROWS), "height", kernel=KERNEL)
    with pytest.warns(kg.KrigingWarning, match="rows 14 hold numbers"):
        assert len(model.predict(saved(HEADER, *ROWS, "#13,510,810,,"))) == 12


_LABELS = st.sampled_from(["7", "K1", "#4", "# old", "Total", "Max", "SD", "mean", "", "BM north"])
_NUMBERED = st.builds(
    "{},{}.5,{}.25,{},{}".format,
    _LABELS,
    *[st.integers(1, 900)] * 3,
    st.sampled_from(["FLOOR", "", "x", "y", "9"]),
)
_OTHERS = st.sampled_from(["", "End of job", "# remark", "a,b,c,d,e", ",m,m,cm,", HEADER])


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.lists(_NUMBERED | _NUMBERED | _OTHERS, min_size=2, max_size=14))
def test_every_row_of_numbers_is_read_or_counted(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    path.write_text("\n".join(lines) + "\n")
    try:
        table = kg.read(path)
    except kg.KrigingError:
        return
    assume(table.shape[1] > 3)  # or else it was parted at the spaces, and no column can be chosen
    known = provenance_of(table)
    numbered = {number for number, line in enumerate(lines, 1) if ".25," in line}
    if any(name.endswith(".25") for name in table.columns):  # as years may, it names the columns
        header = min(
            k
            for k in numbered
            if lines[k - 1].split(",")[1:3] == list(table)[1:3] and k not in known.skipped
        )
        numbered.remove(header)
    assert numbered == (numbered & set(row_labels(table))) | set(known.skipped)
    assert not known.skipped or any(note.startswith("Skipped rows") for note in known.notes)
