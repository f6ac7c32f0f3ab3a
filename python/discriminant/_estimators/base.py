"""What the estimators share. One path serves all five; they differ in their `_kind`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from .. import _core
from .._folds.distances import with_distance
from .._folds.fold_split import FoldSplit
from .._inputs.arguments import flag, number, thread_count
from .._inputs.frames import check_names, column_names
from .._inputs.rows import in_column_order, row_as_table
from .._inputs.sources import RowSource, row_source
from .._metrics.roc import ROC
from .._model import evaluation, files
from .._model.given_parameters import GivenMeans
from .._model.named_model import NamedModel, choose, score
from .._model.named_statistics import NO_OPTIONS, Gathered, NamedStatistics, gather
from .._model.rejection import Reject, rate_of
from .._model.settings import Option, Settings
from .._model.state import State
from .._support.errors import error, not_fitted, warn
from .._support.types import Array, Data, Floats, Label, frozen
from .conventions import UNCHANGED, Classifier
from .settings import current_settings, settings_with
from .statistics import ClassStatistics

if TYPE_CHECKING:
    from typing_extensions import Self


class _Keep:
    def __repr__(self) -> str:
        return "<keep>"


KEEP: Any = _Keep()


def _default_folds(source: RowSource, settings: Settings) -> FoldSplit:
    if settings.options.half_life is not None or not source.ordered:
        raise error(
            "unsupported",
            "{rate:option} needs folds, which {cause}; set {distance:option} to a quantile of "
            "Validation.distances instead",
            rate="rate",
            cause="half_life rules out" if source.ordered else "a fit to Dask collections lacks",
            distance="max_distance",
        )
    return FoldSplit(source, None, None, None, None, settings)


class Discriminant(Classifier):
    _options: ClassVar[dict[str, Option]]
    _metadata: ClassVar = {
        "fit": ("sample_weight",),
        "partial_fit": ("classes", "sample_weight"),
        "score": ("sample_weight",),
    }
    _state: State | None = None
    n_threads: int | None

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn afresh, and solve at once. If this raises, the previous model stays in place.

        Parameters
        ----------
        X : array-like, data frame or Dask collection of shape (n_rows, n_features)
            Finite numbers, or missing under `missing='marginalize'`. Later frames must have the
            same columns.
        y : array-like of shape (n_rows,)
            Labels: integers, booleans or strings.
        sample_weight : array-like of shape (n_rows,), optional
            Frequencies: a row of weight 2 counts as two rows. Scaling them all down, as to a sum
            of 1, does not make the rows count as few.
        """
        return self._fit(row_source(X, y, sample_weight))

    def _fit(self, source: RowSource, split: FoldSplit | None = None) -> Self:
        """`split` has the folds for a rate of rejection, in place of the default ones."""
        settings = self._settings()
        gathered = gather(source, settings.options, settings.threads)
        gathered.check_not_empty()
        if settings.labelled and rate_of(settings.labelled) is not None:
            settings = with_distance(split or _default_folds(source, settings), settings)
        return self._solve(gathered, settings, source)

    def fit_statistics(self, statistics: ClassStatistics) -> Self:
        """Learn afresh from the rows that a `ClassStatistics` has seen."""
        if not isinstance(statistics, ClassStatistics):
            given, allowed = type(statistics).__name__, "ClassStatistics"
            raise error(
                "type",
                "{name} must be {allowed}, not {type}",
                TypeError,
                name="statistics",
                allowed=allowed,
                type=given,
            )
        settings, named = self._settings(), statistics._named
        if settings.options.half_life is not None:
            raise error(
                "option",
                "{name:option} needs the rows in order; use partial_fit, or set it to None",
                name="half_life",
            )
        settings.options.check_parts()
        if named is None or len(named.schema.classes) == 0:
            raise error("shape", "the statistics have no rows; update them with some")
        return self._solve(Gathered(named), settings)

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Add rows; the solve waits until a result is asked for. If this raises, nothing changed.

        Parameters
        ----------
        X : array-like, data frame or Dask collection of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        classes : array-like, optional
            Declares labels that may have no rows yet. They get the posterior 0 until they do.
        sample_weight : array-like of shape (n_rows,), optional
            Frequencies, as in `fit`.
        """
        settings, state = self._resumed_settings(), self._state
        settings.options.check_parts()
        if state is not None and type(X) is not np.ndarray:
            check_names(column_names(X), state.schema.names)
        scatter = settings.options.scatter if state is None else state.scatter(settings.options)
        source = row_source(X, y, sample_weight)
        chunk, elapsed = gather(source, settings.options, settings.threads, scatter)[:2]
        found = chunk.schema.classes
        if classes is not None:
            chunk = chunk.declaring(classes)
        earlier = () if state is None else (state.schema.classes,)
        settings = settings.matched(chunk.schema.classes, *earlier, growing=True)
        if state is None:
            settings.options.check_stream(len(chunk.schema.classes), scatter)
            first = State(chunk.schema, settings, chunk.core, None, chunk.rows)
            # Another thread may have stored its first chunk meanwhile.
            state = vars(self).setdefault("_state", first)
            if state is first:
                return self
        state.check_new_labels(found, classes, settings)
        state.add(chunk, elapsed, settings)
        return self

    def learn_one(self, x: Data, label: Label, sample_weight: float = 1) -> Self:
        """Add one row. Between calls of `predict_one`, the model follows without a fresh solve.

        Parameters
        ----------
        x : array-like of shape (n_features,), or dict
            A dict or a Series is matched to the columns by name.
        label : int, bool or str
            Its class, which may be a new one.
        sample_weight : float, default 1
            A frequency, as in `fit`.
        """
        weight = sample_weight
        if type(weight) is not int or weight != 1:
            weight = 1 if weight is None else number("sample_weight", weight)
        state = self._state
        if state is not None:
            params = state.row_params  # read once, as another thread's `partial_fit` clears it
            if params is None or not self._has_params(params):
                settings = self._resumed_settings().matched(state.schema.classes, growing=True)
                settings.options.check_parts()
                state.start_row_by_row(settings, self.get_params())
            if state.learn_row(x, label, weight):
                return self
            x = in_column_order(x, state.schema.features, state.schema.names)
            # The rank checks need to know that the input was a 16-bit float, which only the batch
            # path records.
            dtype = getattr(x, "dtype", None)
            coarse = getattr(dtype, "itemsize", 2) == 2 and "float16" in str(dtype)
            if (
                state.has_class(label)
                and not coarse
                and state.learn_row(state.dense_row(x), label, weight)
            ):
                return self
        if np.ndim(label) != 0:
            raise error("shape", "label must be a single label; use partial_fit for several rows")
        return self.partial_fit(
            row_as_table(x), [label], sample_weight=None if weight == 1 else weight
        )

    def forget(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Take rows out again. The result is that of a fit without them.

        A class that has no rows left goes, unless `priors`, `costs` or `n_components` count on it.
        If the result shows that the rows were never learned, or if rounding would spoil it, this
        raises and nothing has changed.

        Parameters
        ----------
        X : array-like, data frame or Dask collection of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            The values, labels and weights with which the rows were learned.
        """
        settings, state = self._resumed_settings(), self._learned()
        settings.options.check_forgetting()
        check_names(column_names(X), state.schema.names)
        source, scatter = row_source(X, y, sample_weight), state.scatter(settings.options)
        rows = gather(source, NO_OPTIONS, settings.threads, scatter).statistics
        if rows.rows:
            state.remove(rows, settings)
        return self

    @classmethod
    def from_parameters(
        cls, means: Data, covariance: Data, *, priors: Data = None, classes: Data = None
    ) -> Self:
        """A fitted model of known distributions. It has no statistics, so it cannot learn more.

        Parameters
        ----------
        means : array-like of shape (n_classes, n_features)
            If it is a frame, the other arguments' labels are matched to its own.
        covariance : array-like
            Shaped like `covariance_`.
        priors : array-like of shape (n_classes,), optional
            One for each row of `means`. By default they are equal.
        classes : array-like of shape (n_classes,), optional
            The label of each row of `means`. By default 0, 1, and so on.
        """
        known = GivenMeans.of(means, classes)
        fields = settings_with(cls, priors=known.by_class(priors, "priors")).options.fields
        priors = cls._options["priors"].from_core("priors", fields, known.schema.classes)
        if isinstance(priors, list) and len(priors) == len(known.order):
            priors = [priors[k] for k in known.order]
        fitted = known.model(settings_with(cls, priors=priors).options, covariance, cls.__name__)
        model = cls() if priors is None else cls().set_params(priors=priors)
        model._state = State(fitted.schema, model._settings(), None, fitted)
        return model

    def with_decision(
        self,
        *,
        priors: Data = KEEP,
        costs: Data = KEEP,
        threshold: float | None = KEEP,
        temperature: float | None = KEEP,
        reject: Reject | None = KEEP,
        missing: Literal["raise", "marginalize"] | None = KEEP,
    ) -> Self:
        """A fitted copy that decides differently. An omitted option is kept; None clears it.

        Parameters
        ----------
        priors : array-like of shape (n_classes,), 'uniform' or None, optional
        costs : array-like of shape (n_classes, n_classes) or None, optional
        threshold : float or None, optional
        temperature : float or None, optional
        reject : Reject or None, optional
        missing : {'raise', 'marginalize'} or None, optional
            Each as in the constructor. `ROC.best` finds a threshold, and `cross_validate` a
            temperature.
        """
        given = {"priors": priors, "costs": costs, "threshold": threshold, "reject": reject}
        given["temperature"] = temperature
        given["missing"] = "raise" if missing is None else missing
        changes = {name: value for name, value in given.items() if value is not KEEP}
        schema, settings, statistics, fitted = self._learned().snapshot(solve=True)
        assert fitted is not None
        fields = fitted.core.options.fields
        kept = {name: self._options[name].from_core(name, fields, schema.classes) for name in given}
        decision = settings_with(type(self), **kept | changes).resuming(fitted.core.options)
        options = decision.matched(schema.classes).options
        if fields["tempers_priors"] and "temperature" not in changes:
            options = _core.Options(options.kind, options.fields | {"tempers_priors": True})
        copy = self._copy_with(State(schema, settings, statistics, fitted.with_decision(options)))
        copy._learned().from_fit = self._learned().from_fit
        return copy.set_params(**{k: v for k, v in changes.items() if k in copy.get_params()})

    def save(
        self, path: str | os.PathLike[str], *, statistics: bool = True, reveal_rows: bool = False
    ) -> None:
        """Write a model file, for `load` and the C library.

        Parameters
        ----------
        path : str or path-like
            It is replaced whole, or left as it was. The usual ending is .dsc.
        statistics : bool, default True
            Include the statistics, with which learning can resume.
        reveal_rows : bool, default False
            A covariance of at most half as many degrees of freedom as features gives back the
            training rows. Unless this is set, such a model is written as its coefficients, with a
            warning, or is refused if it needs more.
        """
        reveal = flag("reveal_rows", reveal_rows)
        files.save(self._learned(), self._resumed_settings(), path, statistics, reveal)

    def to_c(
        self,
        name: str,
        *,
        dtype: Literal["float64", "float32", "int16"] = "float64",
        reveal_rows: bool = False,
    ) -> str:
        """The model as the text of a self-contained C99 header.

        Parameters
        ----------
        name : str
            What its identifiers begin with, as in `name_predict`.
        dtype : {'float64', 'float32', 'int16'}, default 'float64'
            The type of its input and arithmetic. 'int16' is for a linear model on a processor
            without floating point, and gives only the class.
        reveal_rows : bool, default False
            Allow a covariance that gives back the training rows, as in `save`.
        """
        from .._export.c_header import header

        state, reveal = self._learned(), flag("reveal_rows", reveal_rows)
        return header(state.for_export(), state.snapshot()[2], name, dtype, reveal)

    def to_onnx(
        self, *, dtype: Literal["float64", "float32"] = "float64", reveal_rows: bool = False
    ) -> Any:
        """An `onnx.ModelProto` with the input X and the outputs label and probabilities.

        Like `predict`, a run fails if a row is not finite.

        Parameters
        ----------
        dtype : {'float64', 'float32'}, default 'float64'
            The type of its input, tables and arithmetic.
        reveal_rows : bool, default False
            Allow a covariance that gives back the training rows, as in `save`.
        """
        from .._export.onnx_graph import graph

        return graph(self._learned().for_export(), dtype, flag("reveal_rows", reveal_rows))

    def predict(self, X: Data) -> Array:
        """The label of each row of X. A stream that has seen one class predicts that class."""
        model = self._predictor()
        return model.apply(choose, model.outcomes, X, thread_count(self.n_threads))

    def predict_one(self, x: Data) -> Label:
        """The label of one row. A dict or Series is matched by name; an array is quickest."""
        state = self._state or self._learned()
        label = (state.fitted or state).predict_row(x)
        if label is None:
            row = state.dense_row(x)
            label = None if state.fitted else state.predict_row(row)
            if label is None:
                label = self._predictor().predict_row(row)
            if label is None:
                # The one-row path declined. The batch path scores the row, or raises the error.
                label = self.predict(row[None])[0]
        return label

    def decision_function(self, X: Data) -> Floats:
        """With two classes, one score for each row of X, which grows towards `classes_[1]`.

        That is the log odds, or for Fisher's discriminant the distance from the midpoint. With more
        classes, their log posteriors up to a term that a row shares.
        """
        scores = self._scores(self._model(), X, _core.Output.decision)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The weighted share of rows that `predict` gets right, with the arguments of `fit`."""
        threads = thread_count(self.n_threads)
        return evaluation.accuracy(self._predictor(), X, y, sample_weight, threads)

    def roc(self, X: Data, y: Data, *, pos_label: Label = None, sample_weight: Data = None) -> ROC:
        """The ROC curve of a two-class model's `decision_function`.

        Parameters
        ----------
        X : array-like, data frame or Dask collection of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        pos_label : int, bool or str, default `classes_[1]`
            The thresholds suit `with_decision` for either class. So for `classes_[0]` they
            ascend, and a row is positive at or below them.
        sample_weight : array-like of shape (n_rows,), optional
            Frequencies, as in `fit`.
        """
        threads = thread_count(self.n_threads)
        return evaluation.curve(self._model(), X, y, pos_label, sample_weight, threads)

    def set_partial_fit_request(
        self,
        *,
        classes: bool | str | None = UNCHANGED,
        sample_weight: bool | str | None = UNCHANGED,
    ) -> Self:
        """Ask for metadata in `partial_fit`."""
        return self._request("partial_fit", classes=classes, sample_weight=sample_weight)

    @property
    def classes_(self) -> Array:
        """The sorted labels that have positive weight or were declared."""
        return frozen(self._learned().schema.classes)

    @property
    def means_(self) -> Floats:
        """Classes by features."""
        return self._model().means

    @property
    def covariance_(self) -> Floats:
        """As regularised: (d, d) or (K, d, d) for d up to 16,384; if naive, (d,) or (K, d)."""
        return self._model().covariance

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters."""
        return self._model().core.parameter_count

    @property
    def n_features_in_(self) -> int:
        """The number of columns that X must have."""
        return self._learned().schema.features

    @property
    def feature_names_in_(self) -> Array:
        """Exists after a fit on a data frame whose column names are strings. None clears it."""
        return self._learned().schema.text_names()

    @feature_names_in_.setter
    def feature_names_in_(self, names: Data) -> None:
        self._state = self._learned().renamed(names)

    @property
    def rank_(self) -> int:
        """The number of columns that the model uses."""
        model = self._model().core
        return model.features - len(model.dropped)

    @property
    def dropped_features_(self) -> Array:
        """The positions of the constant and collinear columns, which no score depends on."""
        return frozen(np.array(self._model().core.dropped, dtype=np.intp))

    @property
    def statistics_(self) -> ClassStatistics:
        """A copy of the statistics so far. A model that was built or saved without any has none."""
        schema, _, statistics, _ = self._learned().snapshot()
        if statistics is None:
            raise error(
                "unsupported",
                "this {owner} was built or saved without statistics; with few rows, saving them "
                "needs reveal_rows",
                AttributeError,
                owner=type(self).__name__,
            )
        return ClassStatistics._of(NamedStatistics(statistics, schema, self._learned().rows))

    _settings = current_settings

    def _shrinkages(self) -> Floats:
        model = self._model().core
        if len(model.shrinkages):
            return model.shrinkages
        _, settings, statistics, _ = self._learned().snapshot()
        return files.recovered_shrinkages(model, statistics, settings)

    def _solve(
        self, gathered: Gathered, settings: Settings, source: RowSource | None = None
    ) -> Self:
        core, schema, rows = gathered.statistics
        state = State(schema, settings.matched(schema.classes), core, None, rows)
        state.from_fit = True
        _, warnings = state.solve(gathered.outliers)
        if warnings and source is not None:
            warnings = state.refine(source, gathered.found_labels, warnings)
        if warnings or gathered.warnings:
            warn(*gathered.warnings, *warnings)
        self._state = state
        return self

    def _copy_with(self, state: State) -> Self:
        copy = self.__sklearn_clone__()
        copy._state = state
        return copy

    def _resumed_settings(self) -> Settings:
        """The settings for changing a fitted model, which keeps the distance for its rate."""
        settings, state = self._settings(), self._state
        return (
            settings.resuming(state.settings.options) if settings.labelled and state else settings
        )

    def _learned(self) -> State:
        if self._state is None:
            raise not_fitted(type(self).__name__)
        return self._state

    def _model(self) -> NamedModel:
        state = self._state or self._learned()
        return state.fitted or state.solved()

    def _predictor(self) -> NamedModel:
        state = self._state or self._learned()
        return state.fitted or state.predictor()

    def _scores(self, model: NamedModel, X: Data, output: _core.Output) -> Floats:
        return model.apply(score, output, X, thread_count(self.n_threads))

    @classmethod
    def _from_file(cls, file: _core.ModelFile) -> Self:
        estimator, state = cls(), files.state_in(file, cls.__name__)
        options, components, threads, *_ = state.settings
        fields = options.fields | {"n_components": components, "n_threads": threads or None}
        params = {
            n: cls._options[n].from_core(n, fields, state.schema.classes)
            for n in estimator.get_params()
        }
        estimator._state = state
        return estimator.set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(vars(self))
        state = attributes.pop("_state", None)
        content = state and files.file_of(*state.snapshot()).to_bytes()
        from_fit = state is not None and state.from_fit
        return {"attributes": attributes, "file": content, "version": 3, "from_fit": from_fit}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        attributes = pickled["attributes"]
        if "version" not in pickled:
            attributes = files.with_earlier_defaults(attributes, self._options.keys() & dir(self))
        vars(self).update(attributes)
        if pickled["file"] is not None:
            self._state = files.state_in(_core.from_bytes(pickled["file"]), type(self).__name__)
            self._state.from_fit = pickled.get("from_fit", False)
