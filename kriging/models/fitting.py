"""The steps from a table and the options of `fit` to a fitted record."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..core.threads import single_threaded_blas
from ..covariance.description import Description, prior_variance
from ..errors import ConstantValuesError, KrigingError
from ..geography.space import Space
from ..inputs.arguments import Places, Values
from ..inputs.samples import InputData, read_samples
from ..kernels.coregion import coregionalised
from ..posterior.bounds import SampleBounds
from ..posterior.predictor import Predictor
from ..selection.limits import with_floor_if_needed
from ..selection.search import secondary_transform
from ..solvers.choice import Method, choose_method
from ..solvers.neighborhoods import Neighborhood, Neighbors
from ..solvers.samples import Samples
from ..statistics.directions import Circle
from ..statistics.estimation import split_off_noise
from ..statistics.training_data import TrainingData
from ..statistics.transforms import Bounded, Limits, Transform, TransformSpec
from ..tables.locations import Layout
from .directions import circle_of, with_component
from .estimates import (
    Estimate,
    estimate_automatically,
    estimate_constant_rate,
    estimate_given_kernel,
    main_transform,
)
from .fitted import Compass, FittedModel
from .grouping import (
    line_variance_of,
    notes_on_groups,
    with_found_lines,
    with_strays_as_one_line,
    word_of,
)
from .local_variance import with_wished_local_variance
from .observing import ObservationOptions, as_observed
from .outliers import bad_readings, notes_on_outliers
from .plan import FitPlan, has_sectors, is_word
from .settled import settled_options

MethodRule = Callable[[Description, Samples, Neighbors], Method]


def _check_sectors(neighbors: Neighbors, space: Space) -> None:
    if isinstance(neighbors, Neighborhood) and has_sectors(neighbors) and not space.has_north:
        raise KrigingError(
            f"sectors={neighbors.sectors} needs one north for all samples: two coordinates, and on "
            "the globe a region within 30° of its centre. Use neighbors='auto'."
        )


def _check_transform(transform: TransformSpec, input_data: InputData) -> None:
    observed = input_data.observed
    if input_data.training.observation.is_of_counts:
        return
    try:
        transform.require_fit_for(input_data.training.main_values, observed.name)
    except KrigingError as error:
        if np.ptp(observed.values) == 0:
            raise ConstantValuesError(str(error)) from None
        raise


def _secondary_transforms(input_data: InputData, plan: FitPlan) -> list[Transform]:
    count = len(input_data.secondary)
    if len(plan.transforms) not in (1, count + 1):
        raise KrigingError(
            f"transform must be one, or a list with one for each of the {count + 1} variables."
        )
    if count and plan.fits_noise:
        raise KrigingError("Cokriging cannot fit the noise. Give its variance, or use a Nugget.")
    transforms = []
    for number, variable in enumerate(input_data.secondary, 1):
        spec = plan.transforms[number] if len(plan.transforms) > 1 else TransformSpec("auto")
        spec.require_fit_for(variable.values, variable.name)
        training = input_data.training.variable(number)
        is_automatic = plan.kernel is None
        transforms.append(secondary_transform(training, spec, is_automatic, plan.options.threads))
    return transforms


def _with_floor_if_needed(input_data: InputData, model: Estimate) -> tuple[InputData, Estimate]:
    training = input_data.training
    if training.observation.is_of_counts or model.transform.limits[0] >= 0:
        return input_data, model
    variance = prior_variance(model.kernel.describe(model.samples.domain))
    limits = with_floor_if_needed(
        training.observation.limits,
        training.main_values,
        model.trend,
        variance if model.transform.is_linear else 0.0,
    )
    input_data = replace(input_data, training=training.observed_as(limits=limits))
    return input_data, replace(model, transform=Bounded.around(model.transform, limits))


def _with_pseudo_observations(
    training: TrainingData,
    model: Estimate,
    description: Description,
    stored: Floats | None,
    threads: int | None,
) -> Samples:
    samples = model.samples
    if training.observation.is_plain:
        return samples
    if stored is not None:
        values, noise = stored[:, samples.rows]
        return replace(samples, values=values[None], noise=noise)
    return training.propagation(samples, model.trend, model.transform, threads).settled(description)


def _fit_field(
    input_data: InputData, plan: FitPlan, method_rule: MethodRule, stored: Floats | None = None
) -> FittedModel:
    """As `fit_input_data`, for values that are no directions."""
    threads = plan.options.threads
    secondary_transforms = _secondary_transforms(input_data, plan)
    given_trend = plan.options.trend
    trend = input_data.training.trend("constant" if is_word(given_trend, "auto") else given_trend)
    _check_sectors(plan.neighbors, input_data.space)
    spec = main_transform(input_data, trend, plan)
    asked = ObservationOptions(spec, plan.distribution, plan.limits, plan.pooled_values, threads)
    input_data = as_observed(input_data, trend, asked)
    _check_transform(plan.transforms[0], input_data)
    training = input_data.training
    if secondary_transforms:
        training = training.with_secondary(secondary_transforms)

    is_constant_rate = training.observation.is_of_counts and np.ptp(training.measured) == 0
    if plan.kernel is None and is_constant_rate and not plan.fits_noise:
        model = estimate_constant_rate(training, trend, plan)
    elif plan.kernel is None:
        model = estimate_automatically(input_data, training, trend, plan)
    else:
        kernel = coregionalised(plan.kernel, len(secondary_transforms) + 1)
        model = estimate_given_kernel(kernel, training, trend, plan)

    if plan.limits is None:
        input_data, model = _with_floor_if_needed(input_data, model)
    kernel = model.kernel
    samples = model.samples
    noise = plan.options.noise
    if plan.fits_noise:
        kernel, noise = split_off_noise(kernel)
        samples = replace(samples, noise=np.full(len(samples), noise))
        noise_of_rows = np.full(len(input_data.observed.values), noise)
        input_data = replace(
            input_data, training=input_data.training.observed_as(noise=noise_of_rows)
        )
    samples = with_strays_as_one_line(samples, input_data)

    description = kernel.describe(samples.domain)
    samples = _with_pseudo_observations(
        input_data.training, replace(model, samples=samples), description, stored, threads
    )
    predictor = Predictor(
        description=description,
        samples=samples,
        space=input_data.space,
        trend=model.trend,
        transform=model.transform,
        neighbors=plan.neighbors,
        threads=plan.options.threads,
        rasters=input_data.rasters,
        method=method_rule(description, samples, plan.neighbors),
        line_variance=line_variance_of(plan.options.groups, samples),
    )
    observation = input_data.training.observation
    predictor, on_variance = with_wished_local_variance(predictor, plan.local_variance, observation)
    if plan.limits is None:
        predictor = predictor.with_usual_range(observation.credible_values)
    bad = bad_readings(input_data, predictor)
    bounds = SampleBounds.among(
        input_data.training, samples, model.trend, model.transform, bad.rows
    )
    predictor = replace(predictor, sample_bounds=bounds, shared_solver=predictor.solver)
    options = settled_options(plan, input_data, predictor, kernel, noise, secondary_transforms)
    on_groups = notes_on_groups(plan.options.groups, input_data, samples, plan.kernel is None)
    fitted = FittedModel(kernel, options, input_data, predictor, model.candidates, (), bad)
    on_outliers = notes_on_outliers(input_data, bad)
    return fitted.with_notes(
        *input_data.observed.notes, *on_outliers, *model.notes, *on_groups, *on_variance
    )


def _fit_directions(
    input_data: InputData, circle: Circle, plan: FitPlan, method_rule: MethodRule
) -> FittedModel:
    """The component that varies more settles the model, and the other takes it over."""
    first, second = circle.components(input_data.observed.values)
    plan = replace(
        plan,
        transforms=(TransformSpec(None),),
        local_variance=False,
        distribution="normal",
        limits=Limits(),
    )
    fitted = _fit_field(with_component(input_data, first), plan, method_rule)
    second_data = with_component(fitted.input_data, second)
    noise = fitted.input_data.training.observation.noise
    raw = second_data.training.raw
    training = replace(second_data.training, raw=replace(raw, noise=noise[raw.rows]))
    second_plan = FitPlan.of(replace(fitted.options, noise=0.0, covariates=None))
    other = _fit_field(replace(second_data, training=training), second_plan, method_rule)
    options = replace(fitted.options, period=circle.period)
    return replace(fitted, options=options, compass=Compass(circle, other))


def fit_input_data(
    input_data: InputData,
    plan: FitPlan,
    method_rule: MethodRule = choose_method,
    pseudo_observations: Floats | None = None,
) -> FittedModel:
    """Fits a model to samples that have been read.

    `method_rule` says how it is to predict. A saved model has its `pseudo_observations`: their
    values and their noise, in two rows and in the input's order.
    """
    circle, notes = circle_of(input_data, plan.options, plan.kernel is None)
    if circle is None:
        return _fit_field(input_data, plan, method_rule, pseudo_observations)
    fitted = _fit_directions(input_data, circle, plan, method_rule)
    return fitted.with_notes(*fitted.notes, *notes)


def fit_samples(data: Places, value: Values, plan: FitPlan) -> FittedModel:
    """Reads the samples, and fits a model to them."""
    options = plan.options
    with single_threaded_blas():
        input_data = read_samples(
            data,
            value,
            Layout(options.x, options.y, options.z, options.time),
            crs=options.crs,
            noise=0 if plan.fits_noise or options.noise is None else options.noise,
            covariates=options.covariates,
            secondary=options.secondary,
            groups=options.groups if word_of(options.groups) is None else None,
            takes_limits=True,
            sizes=plan.sizes,
            distances=plan.distances,
            read_options=plan.read_options,
            threads=options.threads,
        )
        is_automatic = plan.kernel is None
        input_data = with_found_lines(input_data, options.groups, is_automatic, options.threads)
        return fit_input_data(input_data, plan)
