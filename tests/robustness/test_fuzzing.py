"""Our own parsers give a result or a KrigingError, whatever they are fed. `make fuzz` runs long."""

import io
import json
import re
import zipfile
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import kriging as kg
from kriging.kernels import parse_kernel
from kriging.tables.dates import as_times
from kriging.tables.notation import read_angles

STORED = Path(__file__).parents[1] / "stored"
pytestmark = pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")


def spelt(*pieces, most=25):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


@st.composite
def edited(draw, text, *pieces):
    """The text, with a few stretches replaced."""
    for _ in range(draw(st.integers(0, 4))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(spelt(*pieces, most=3)) + text[at + draw(st.integers(0, 6)) :]
    return text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing")


LITERALS = st.recursive(
    st.sampled_from([0, 1, 2, -1, 0.5, 1e-300, 1e300, 10**400, True, None, "fit", "each", b"", 1j]),
    lambda inner: st.lists(inner, max_size=5),
    max_leaves=6,
)
FAMILIES = (
    "Matern Power Nugget Shared Coregion RBF Periodic MLP RadialBasis Stable RationalQuadratic"
)
NAMES = "sill range nu axes anisotropy speed length_scale exponent period centres width"
TERMS = st.builds(
    lambda name, plain, named: (
        f"{name}({', '.join([*map(repr, plain), *(f'{k}={v!r}' for k, v in named.items())])})"
    ),
    st.sampled_from(FAMILIES.split()),
    st.lists(LITERALS, max_size=3),
    st.dictionaries(st.sampled_from(NAMES.split()), LITERALS, max_size=2),
)
KERNEL = (
    "2 * (Matern(1, 3, nu=0.7, anisotropy=(30, 0.5)) + Nugget(0.1)) * RBF(1, (2, 3), axes=(0, 1))"
)


@given(TERMS | edited(KERNEL, *"()[]*+-,.=0e9 '\0\n", "**", "Nugget", "lambda:", "1e999"))
def test_kernel_text(text):
    try:
        kernel = parse_kernel(text)
    except kg.KrigingError:
        return
    assert parse_kernel(repr(kernel)) == kernel
    with suppress(kg.KrigingError):
        assert not np.isnan(kernel([[0, 0], [1, 2], [1, 2]])).any()


@pytest.mark.parametrize(
    "text", ["(" * 3000 + "Nugget" + ")" * 3000, "-" * 9000 + "1", "(Nugget+Nugget)*" * 500 + "2"]
)
def test_deep_or_wide_kernel_text_is_refused(text):
    with pytest.raises(kg.KrigingError, match=r"Cannot read the kernel|factors"):
        parse_kernel(text)


FILES = [
    "Title\n3\nx\ny\nv in ppm\n1 2 3\n4 5 1E31\n7 9 2.5\n8 1 4\n",
    "Wells\n\nlon;lat;v\n7°30';46°N;1,5\n8;47;<2\n7,25;46 30 N;1.234,5\n",
    'x,y,v,name\n1,2,3,"a, b"\n4,5,NA,c\n7,9,2.5,d\n',
]


@given(
    st.one_of(
        *(edited(text, *"019.,;\t \n\r\"'-<°#e|", "x", "9999", "sep=", "\ufeff") for text in FILES)
    )
)
def test_text_files(folder, text):
    (folder / "a.dat").write_text(text, encoding="utf-8", newline="")
    try:
        model = kg.fit(folder / "a.dat", "v", kernel=kg.Exponential(1, 5), censored="half")
    except kg.KrigingError:
        return
    assert np.isfinite(model.samples.v).all()


@given(spelt(*"0123456789.,°'\" :-−NSEWdms", "DEG", "''", most=14))
def test_angles(text):
    angle = read_angles(pd.Series([text], dtype="string"))[0][0]
    assert np.isnan(angle) or abs(angle) <= 362


@given(
    st.floats(-179, 179),
    st.sampled_from(["{}°{}'{:.4f}\"{}", "{3} {0} {1} {2:.4f}", "{}d{}m{:.4f}s{}"]),
)
def test_written_angles_come_back(angle, form):
    minutes, seconds = divmod(abs(angle) * 3600, 60)
    text = form.format(int(minutes // 60), int(minutes % 60), seconds, "W" if angle < 0 else "E")
    assert read_angles(pd.Series([text]))[0][0] == pytest.approx(angle, abs=1e-7)


def days_of(entries):
    return as_times(pd.Series(entries), "the column")


def number_or_nan(text):
    try:
        return float(text)
    except ValueError:
        return np.nan


@given(st.lists(spelt(*"01239-/.: TZ+", "2020", "Jan", "12", most=9), min_size=1, max_size=3))
@example(["+.0"])
@example(["12", "3.", ""])
@example(["2020-12-01", "12/Jan/2020", ""])
@example(["2020-12-01", "2020-13-01"])
@example(["2020-12-01", "12"])
def test_dates(entries):
    """No entry is silently lost, and a time is made of what its own entry says."""
    try:
        times, are_dates = days_of(entries)
    except kg.KrigingError:
        return
    assert len(times) == len(entries)
    for entry, time in zip(entries, times, strict=True):
        if np.isnan(time):
            assert not re.search(r"\w", entry)
        elif not are_dates:
            assert time == pytest.approx(number_or_nan(entry), rel=1e-14)
        elif not re.search("[-+]", entry.partition(":")[2]):  # a time zone may change the year
            year = (
                np.datetime64(int(np.floor(time)), "D").astype("datetime64[Y]").astype(int) + 1970
            )
            assert f"{year % 100:02d}" in entry


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2099, 12, 31)), min_size=1, max_size=3),
    st.sampled_from(
        ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y", "%d %b %Y", "%Y%m%d"]
    ),
)
@example([datetime(2020, 2, 1)], "%d.%m.%Y")
def test_written_dates_come_back(dates, form):
    entries = [date.strftime(form) for date in dates]
    since_1970 = [datetime.strptime(entry, form) - datetime(1970, 1, 1) for entry in entries]
    times, are_dates = days_of(entries)
    assert are_dates
    assert times == pytest.approx([span / timedelta(days=1) for span in since_1970], abs=1e-9)


def _paths(node, path=()):
    keys = ()
    if isinstance(node, dict):
        keys = node
    elif isinstance(node, list):
        keys = range(len(node))
    return [path] + [below for key in keys for below in _paths(node[key], (*path, key))]


ARRAYS = {
    "halved": lambda array: array[..., ::2],
    "empty": lambda array: array[..., :0],
    "turned": lambda array: array.T[None],
    "negative": lambda array: -7 - array.astype(int),
    "vast": lambda array: array * 10**15,
    "zero": np.zeros_like,
    "nan": lambda array: array * np.nan,
    "text": lambda array: array.astype(str),
}


@given(st.sampled_from(["plain", "whole", "classes"]), st.data())
def test_saved_models(folder, name, data):
    with zipfile.ZipFile(STORED / f"version_1_{name}.kriging") as old:
        members = {entry: old.read(entry) for entry in old.namelist()}
    member = data.draw(st.sampled_from(["model.json"] * 12 + sorted(members)))
    if member == "model.json":
        node = header = json.loads(members[member])
        *way, last = data.draw(st.sampled_from(_paths(header)[1:]))
        for key in way:
            node = node[key]
        node[last] = data.draw(
            LITERALS.filter(lambda value: "b'" not in repr(value) and "j" not in repr(value))
        )
        members[member] = json.dumps(header)
    else:
        change = ARRAYS[data.draw(st.sampled_from(sorted(ARRAYS)))]
        content = io.BytesIO()
        with np.errstate(all="ignore"):
            np.save(content, change(np.load(io.BytesIO(members[member]))))
        members[member] = content.getvalue()
    with zipfile.ZipFile(folder / "a.kriging", "w") as new:
        for entry, content in members.items():
            new.writestr(entry, content)
    with suppress(kg.KrigingError):
        model = kg.load(folder / "a.kriging")
        assert repr(model)
        assert len(model.predict(pd.read_csv(STORED / "targets.csv", dtype={"soil": str}))) == 10


def test_a_vast_known_mean_is_refused():
    with pytest.raises(kg.KrigingError, match="too large"):
        kg.fit([0, 1], [1, 2], kernel="Gaussian(1, 1)", trend=1e300)
