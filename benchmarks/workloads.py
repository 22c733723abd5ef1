"""What is timed, against whom, and the targets."""

from dataclasses import dataclass

from .problems import Problem


@dataclass(frozen=True)
class Workload:
    name: str  # "group: details"
    problem: Problem
    ours: str  # contenders are "module.function"
    peers: tuple[str, ...] = ()
    speedup: float | None = None  # over the fastest peer
    megabytes: float | None = None  # the process's peak
    agreement: float = 1e-7  # the largest difference allowed between the answers
    seconds: float | None = None
    packages_only: bool = False  # the speed target leaves the SciPy baseline aside


def _core(kind, details, problem, speedup):
    contenders = f"ours.{kind}", (f"baseline.{kind}",)
    return Workload(f"{kind}: {details}", problem, *contenders, speedup, agreement=1e-11)


def _map(details, speedup, megabytes=None, **problem):
    problem = Problem(**{"samples": 2000, "side": 1000} | problem)
    contenders = "ours.prediction", ("baseline.prediction",)
    return Workload(f"map: {details}", problem, *contenders, speedup, megabytes)


def _window(details, speedup, **problem):
    problem = Problem(**{"samples": 100_000, "side": 500, "neighbors": 32} | problem)
    peers = "peers.boitata", "peers.krigekit", "peers.gstat"
    return Workload(f"window: {details}", problem, "ours.prediction", peers, speedup, None, 1e-4)


def _automatic(samples, **targets):
    contenders = "ours.automatic_fit", ("peers.sklearn_automatic_fit",)
    problem = Problem(samples, scattered=500)  # the models differ, so their maps agree loosely
    return Workload(f"automatic: {samples:,} samples", problem, *contenders, agreement=1, **targets)


def _variogram(details, speedup, **problem):
    peers = tuple(f"peers.{name}_variogram" for name in ("boitata", "gstat", "gstools"))
    return Workload(f"variogram: {details}", Problem(**problem), "ours.variogram", peers, speedup)


def _validation(details, **problem):
    contenders = "ours.leave_one_out", ("peers.gstat_leave_one_out",)
    return Workload(f"leave-one-out: {details}", Problem(**problem), *contenders, 5)


def _simulation(details, speedup, **problem):
    contenders = (
        "ours.simulation",
        tuple(f"peers.{name}_simulation" for name in ("gstat", "boitata", "bands")),
    )
    problem = Problem(neighbors=31, **problem)
    return Workload(f"simulation: {details}", problem, *contenders, speedup, agreement=0.05)


def _regressor(samples, dims, each=False, agreement=0.01):
    name = f"regressor: {samples:,} samples, {dims} dimensions{', a scale for each' * each}"
    problem = Problem(samples, dims=dims, anisotropy=each or None)
    return Workload(
        name, problem, "ours.regressor", ("peers.sklearn_regressor",), 3, agreement=agreement
    )


def _blocks(details, **problem):
    contenders = "ours.prediction", ("peers.gstat",)
    return Workload(f"blocks: {details}", Problem(**problem), *contenders, 5, agreement=1e-6)


def _beside_gstat(kind, details, **problem):
    contenders = f"ours.{kind}", (f"peers.gstat_{kind}",)
    return Workload(f"{kind}: {details}", Problem(**problem), *contenders, 5, agreement=1e-6)


def _volume(details, **problem):
    contenders = "ours.volume", ("peers.boitata", "peers.krigekit")
    return Workload(f"volume: {details}", Problem(**problem), *contenders, 5, agreement=1e-4)


_EVERYONE = ("pykrige", "gstools", "sklearn", "gstat", "boitata", "krigekit")

WORKLOADS = [
    *(_core("assembly", f"{n:,} points", Problem(n), 5) for n in (2000, 5000)),
    *(
        _core("assembly", f"{n:,} points, Matérn 0.8", Problem(n, family="Matern", nu=0.8), 50)
        for n in (2000, 5000)
    ),
    *(_core("cholesky", f"n = {n:,}", Problem(n), 0.95) for n in (500, 1000, 2000, 5000, 10_000)),
    Workload(
        "small: 155 samples, 56 × 56 cells",
        Problem(155, side=56),
        "ours.prediction",
        ("baseline.prediction", *(f"peers.{name}" for name in _EVERYONE)),
        speedup=4,
        packages_only=True,
        agreement=1e-4,
    ),
    Workload(
        "dense: 2,000 samples, 40,000 targets, no tiles",
        Problem(2000, scattered=40_000),
        "ours.dense_prediction",
        ("baseline.prediction", "peers.sklearn", "peers.pykrige"),
        speedup=1.2,
        megabytes=300,
        agreement=1e-4,
    ),
    Workload(
        "dense: 20,000 samples, 1,000 targets",
        Problem(20_000, scattered=1000),
        "ours.prediction",
        megabytes=2500,
    ),
    Workload(
        "fit: 2,000 samples",
        Problem(2000),
        "ours.fit",
        ("peers.sklearn_fit", "peers.gpboost_fit"),
        speedup=5,
        agreement=0.05,  # in log(sill / range) and log(nugget); the peers use ML, not REML
    ),
    _automatic(155, seconds=0.3),
    _automatic(2000, speedup=3),
    _variogram("20,000 samples", 8, samples=20_000),
    _variogram("the same, every pair within the cutoff", 8, samples=20_000, cutoff=1400),
    _variogram("1,000 samples on tracks", 2, samples=1000, layout="tracks"),
    _validation("500 samples", samples=500),
    _validation("3,000 samples, 32 neighbours", samples=3000, neighbors=32),
    _simulation("20 draws, 500 samples, 500 × 500 cells", 20, samples=500, side=500),
    _simulation("100 draws, 5,000 samples, 200 × 200 cells", 2, samples=5000, side=200, draws=100),
    *(_regressor(n, dims) for n in (200, 3000) for dims in (2, 8)),
    _regressor(200, 8, each=True),
    _regressor(1000, 8, each=True, agreement=2),  # ours finds another, higher maximum
    _blocks("155 samples, 56 × 56 cells", samples=155, side=56, block=18),
    _blocks("1,000 samples, 100 × 100 cells", samples=1000, side=100, block=10),
    _blocks(
        "32 of 100,000 samples, 300 × 300 cells", samples=100_000, side=300, block=3, neighbors=32
    ),
    _beside_gstat("cokriging", "155 sites, 56 × 56 cells", samples=155, side=56),
    _beside_gstat("cokriging", "1,000 sites, 100 × 100 cells", samples=1000, side=100),
    _beside_gstat(
        "cokriging", "16 of each of 50,000, 200 × 200 cells", samples=50_000, side=200, neighbors=16
    ),
    _beside_gstat(
        "space_time",
        "separable, 20 stations × 10 days, 30 × 30 × 5 cells",
        samples=200,
        stations=20,
        side=30,
        layers=5,
        family="separable",
    ),
    _beside_gstat(
        "space_time",
        "product-sum, 70 × 30, 50 × 50 × 5 cells",
        samples=2100,
        stations=70,
        side=50,
        layers=5,
        family="productSum",
    ),
    _beside_gstat(
        "space_time",
        "metric, 50 of 100 × 365, 20 × 20 × 5 cells",
        samples=36_500,
        stations=100,
        side=20,
        layers=5,
        family="metric",
        neighbors=50,
    ),
    _volume(
        "24 of 1,000 samples in 25 holes, 30 × 30 × 10 cells",
        samples=1000,
        stations=25,
        side=30,
        layers=10,
        neighbors=24,
    ),
    _volume(
        "32 of 100,000 samples in 1,000 holes, 100 × 100 × 25 cells",
        samples=100_000,
        stations=1000,
        side=100,
        layers=25,
        neighbors=32,
    ),
    Workload(
        "series: 365 days, 200 stations, 300 × 300 cells",
        Problem(200, side=300),
        "ours.series",
        ("peers.pykrige_series",),
        30,
    ),
    _map("2,000 samples, 1000 × 1000 cells", 60),
    _map("the same, Spherical", 30, family="Spherical", range=300),
    _map("the same, anisotropic Matérn", 30, family="Matern", range=100, anisotropy=(35, 0.3)),
    _map("the same, clustered", 30, layout="clusters"),
    _map("the same, tracks", 30, layout="tracks"),
    _map("the same, lon/lat", 30, lonlat=True, range=70_000),
    _map("10,000 samples, 1000 × 1000 cells", 60, 2000, samples=10_000),
    _map("2,000 samples, 40,000 targets", 3, 300, scattered=40_000),
    _map("300 samples, 2000 × 2000 cells", 10, samples=300, side=2000),
    _map("2,000 samples, 4000 × 4000 cells", 60, 256 + 300, side=4000),
    _window("100,000 samples, 32 neighbours, 500 × 500 cells", 8),
    _window("the same, 12 neighbours", 5, neighbors=12),
    _window("the same, 64 neighbours", 5, neighbors=64),
    _window("the same, Spherical", 5, family="Spherical", range=300),
    _window("the same, 250,000 scattered targets", 5, scattered=250_000),
    _window("2,000 samples, 1000 × 1000 cells", 5, samples=2000, side=1000),
    *(
        Workload(
            f"scale: {n:,} samples, fit and 2000 × 2000 cells",
            Problem(n, side=2000),
            "ours.fit_and_map",
            megabytes=2000,
            seconds=60,
        )
        for n in (100_000, 1_000_000)
    ),
    Workload(
        "stream: 2,000 samples, 20,000 × 20,000 cells to GeoTIFF",
        Problem(2000, side=20_000),
        "ours.stream",
        megabytes=1000,
    ),
]
