"""The deep belief network as an estimator."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from bnnmc.classical.belief.annealing import Path
from bnnmc.classical.belief.ascent import Schedule
from bnnmc.classical.belief.base import BeliefModel
from bnnmc.classical.belief.contrastive import Contrast
from bnnmc.classical.belief.discriminative import FeedForward
from bnnmc.classical.belief.labelled import LabelledContrast, untrained_top
from bnnmc.classical.belief.layer import Layer
from bnnmc.classical.belief.stack import Stack
from bnnmc.classical.belief.units import BinaryUnits, LabelledUnits, Reals
from bnnmc.classical.belief.up_down import UpDown
from bnnmc.data.checks import Floats, refuse_cells
from bnnmc.data.labels import encode_labels
from bnnmc.data.settings import Seed, check_count, check_flag, check_fraction

FINE_TUNING_PACE = 0.2  # of the learning rate, so as not to undo the greedy training
# Adam follows gradients below this mean square more slowly. At its full rate it would switch the
# top layer's rare units off for good.
SLIGHT_SQUARE = 1e-6


class DBN(ClassifierMixin, BeliefModel):
    """A deep belief network: a joint model of rows and labels that classifies and generates.

    `fit` stacks RBMs greedily by CD-1, with the labels in the top one, then calls `fine_tune`.

    Parameters
    ----------
    hidden : tuple of int
        The sizes of two or more hidden layers, from the bottom up.
    n_epochs : int, optional
        Of greedy training, for each layer. By default 10, or enough for 2,000 updates.
    up_down_epochs : int or None
        Of generative fine-tuning by the up-down algorithm. None is as for `n_epochs`.
    discriminative_epochs : int or None
        Of back-propagation on a copy of the network, which then predicts.
    n_gibbs_steps : int
        In the top RBM, for each update of up-down.
    dropout : float
        The share of inputs and hidden units that back-propagation leaves out of each row.
    visible, batch_size, learning_rate, weight_decay, dtype, n_jobs, progress, random_state
        As for `RBM`. Fine-tuning runs at a fifth of the learning rate.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    weights_, visible_biases_, hidden_biases_ : list of ndarray
        One for each layer. The weights are (below, above), and point up; the top layer's last rows
        belong to the labels.
    generative_weights_ : list of ndarray
        The weights that point down, for each layer but the top one.
    discriminative_weights_, discriminative_biases_ : list of ndarray
        The fine-tuned copy, or empty lists.

    See Also
    --------
    RBM : One layer, as a density.

    Notes
    -----
    `predict` uses the discriminative copy if there is one, and otherwise the label of lowest free
    energy. `sample` and `transform` always use the generative network. For the lowest error, set
    `discriminative_epochs`.

    The top RBM's chains first redraw the label given the features alone, since Gibbs steps would
    hardly ever change it. Ctrl-C keeps the weights learnt so far, except in the greedy stage.

    References
    ----------
    - Hinton, Osindero and Teh (2006). A fast learning algorithm for deep belief nets. Neural
      Computation 18.

    Examples
    --------
    >>> X, y = [[1, 1, 0, 0], [0, 0, 1, 1]] * 20, ["left", "right"] * 20
    >>> bnnmc.DBN((8, 8), n_epochs=300, up_down_epochs=0, random_state=0).fit(X, y).score(X, y)
    1.0
    """

    def __init__(
        self,
        hidden: tuple[int, ...] = (100, 200),
        *,
        visible: str = "binary",
        n_epochs: int | None = None,
        up_down_epochs: int | None = None,
        discriminative_epochs: int | None = 0,
        n_gibbs_steps: int = 3,
        dropout: float = 0.2,
        batch_size: int = 100,
        learning_rate: float | None = None,
        weight_decay: float = 1e-5,
        dtype: DTypeLike = "float32",
        n_jobs: int | None = None,
        progress: bool | str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.hidden = hidden
        self.visible = visible
        self.n_epochs = n_epochs
        self.up_down_epochs = up_down_epochs
        self.discriminative_epochs = discriminative_epochs
        self.n_gibbs_steps = n_gibbs_steps
        self.dropout = dropout
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dtype = dtype
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train each layer in turn, then fine-tune them together.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Values of the visible units.
        y : array-like of shape (rows,)
            Class labels.

        Returns
        -------
        self

        Examples
        --------
        >>> dbn = bnnmc.DBN((4, 3), n_epochs=20, up_down_epochs=0).fit(np.eye(2), [0, 1])
        >>> [weights.shape for weights in dbn.weights_]
        [(2, 4), (6, 3)]
        """
        if not isinstance(self.hidden, tuple | list | np.ndarray) or len(self.hidden) < 2:
            raise ValueError(f"hidden must hold the sizes of two or more layers, not {self.hidden}")
        sizes = [check_count("each size in hidden", size) for size in self.hidden]
        data = self._begin_fit(X)
        self.classes_, codes = encode_labels(y, len(data))
        schedule = self._schedule("n_epochs", self.n_epochs, len(data))
        plan = self._plan(self.up_down_epochs, self.discriminative_epochs, len(data))
        with self._threads():
            self._stack_greedily(data, codes, sizes, schedule)
            self._fine_tune(data, codes, *plan)
        return self

    def fine_tune(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        up_down_epochs: int | None = 0,
        discriminative_epochs: int | None = 0,
    ) -> Self:
        """Train a fitted network further. Up-down comes first, and drops a discriminative copy.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Values of the visible units.
        y : array-like of shape (rows,)
            Class labels.
        up_down_epochs, discriminative_epochs : int or None
            As in the constructor.

        Returns
        -------
        self

        Examples
        --------
        >>> dbn = bnnmc.DBN((4, 3), n_epochs=20, up_down_epochs=0).fit(np.eye(2), [0, 1])
        >>> len(dbn.fine_tune(np.eye(2), [0, 1], discriminative_epochs=20).discriminative_weights_)
        3
        """
        data = self._states(X).astype(self.weights_[0].dtype, order="C")
        present, positions = encode_labels(y, len(data))
        codes = self._codes(present[positions])
        plan = self._plan(up_down_epochs, discriminative_epochs, len(data))
        with self._threads():
            self._fine_tune(data, codes, *plan)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Class probabilities, from the discriminative copy or else each label's free energy.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Values of the visible units.

        Returns
        -------
        ndarray of shape (rows, classes)

        Examples
        --------
        >>> dbn = bnnmc.DBN((4, 3), n_epochs=20, up_down_epochs=0).fit(np.eye(2), [0, 1])
        >>> dbn.predict_proba([[1, 0]]).shape
        (1, 2)
        """
        states = self._states(X)
        copy = FeedForward(self.discriminative_weights_, self.discriminative_biases_)
        network = copy.for_prediction() if copy.weights else self._stack.for_prediction()
        return softmax(self._by_blocks(network.class_scores, states), axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Values of the visible units.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> dbn = bnnmc.DBN((4, 3), n_epochs=20, up_down_epochs=0).fit(np.eye(2), [0, 1])
        >>> dbn.predict([[1, 0]]).shape
        (1,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def transform(self, X: ArrayLike, layer: int = -1) -> Floats:
        """The probability that each unit of a hidden layer is on.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Values of the visible units.
        layer : int
            The layer's index, from the bottom. By default the top one.

        Returns
        -------
        ndarray of shape (rows, units)

        Examples
        --------
        >>> dbn = bnnmc.DBN((4, 3), n_epochs=20, up_down_epochs=0).fit(np.eye(2), [0, 1])
        >>> dbn.transform([[1, 0]], layer=0).shape
        (1, 4)
        """
        states, stack, n_layers = self._states(X), self._stack.for_prediction(), len(self.weights_)
        depth = check_count("layer", layer, -n_layers, n_layers - 1) % n_layers
        return self._by_blocks(lambda block: stack.features(block, depth), states)

    def sample(
        self, y: ArrayLike, *, n_steps: int = 1000, mean: bool = False, random_state: Seed = None
    ) -> Floats:
        """A new row for each label, from a Gibbs chain of its own with that label clamped.

        Parameters
        ----------
        y : array-like of shape (rows,)
            Class labels.
        n_steps : int
            The length of each chain, the first half of which anneals.
        mean : bool
            Whether the last step down gives means, such as grey levels, in place of a draw.
        random_state : int or NumPy generator, optional
            By default, a seed that the fit fixed.

        Returns
        -------
        ndarray of shape (rows, columns)

        Examples
        --------
        >>> dbn = bnnmc.DBN((4, 3), n_epochs=20, up_down_epochs=0).fit(np.eye(2), [0, 1])
        >>> dbn.sample([0, 0, 1], n_steps=50).shape
        (3, 2)
        """
        stack, random = self._stack, self._random(random_state)
        codes = self._codes(np.ravel(y))
        n_steps, mean = check_count("n_steps", n_steps), check_flag("mean", mean)

        def generate(block: NDArray[np.intp]) -> Reals:
            path = Path(stack.clamped(block[0]), self.independent_biases_[block[0]], random)
            return stack.generate(path.sample(len(block), n_steps), mean, random)

        states = np.empty((len(codes), self.n_features_in_))
        for code in np.unique(codes):
            states[codes == code] = self._by_blocks(generate, codes[codes == code])
        return self._scaling.restore(states)

    def _stack_greedily(
        self, data: Reals, codes: NDArray[np.intp], sizes: list[int], schedule: Schedule
    ) -> None:
        layers: list[Layer] = []
        units, random = self._units, self._random(purpose=1)
        for number, size in enumerate(sizes[:-1], 1):
            layers.append(Layer.untrained(data, size, units, random))
            Contrast(layers[-1], 1, False, random).train(data, schedule, f"layer {number}")
            data, units = self._by_blocks(layers[-1].hidden_mean, data), BinaryUnits()
        n_classes = len(self.classes_)
        by_class = [data[codes == code] for code in range(n_classes)]
        self.independent_biases_ = np.array(list(map(units.independent_bias, by_class)))
        data = np.hstack([data, self._one_hot(codes, data.dtype)])
        layers.append(untrained_top(data, sizes[-1], n_classes, random))
        contrast = LabelledContrast(layers[-1], n_classes, 1, random)
        contrast.train_on_draws(data, replace(schedule, least_square=SLIGHT_SQUARE), "top layer")
        self.weights_ = [layer.weights for layer in layers]
        self.generative_weights_ = deepcopy(self.weights_[:-1])
        self.visible_biases_ = [layer.visible_bias for layer in layers]
        self.hidden_biases_ = [layer.hidden_bias for layer in layers]
        self.discriminative_weights_: list[Reals] = []
        self.discriminative_biases_: list[Reals] = []
        self.n_fine_tunings_ = 0

    def _plan(
        self, up_down_epochs: int | None, discriminative_epochs: int | None, n_rows: int
    ) -> tuple[Schedule, Schedule]:
        """Both fine-tuning schedules, made first so that a bad setting cannot fail a fit late."""
        check_count("n_gibbs_steps", self.n_gibbs_steps)
        if self.dropout != 0:
            check_fraction("dropout", self.dropout)
        schedule = partial(self._schedule, n_rows=n_rows, pace=FINE_TUNING_PACE, minimum=0)
        up_down = schedule("up_down_epochs", up_down_epochs)
        discriminative = schedule("discriminative_epochs", discriminative_epochs)
        return replace(up_down, least_square=SLIGHT_SQUARE), replace(discriminative, weight_decay=0)

    def _fine_tune(
        self, data: Reals, codes: NDArray[np.intp], up_down: Schedule, discriminative: Schedule
    ) -> None:
        stack, labels = self._stack, self._one_hot(codes, data.dtype)
        self.n_fine_tunings_ += 1
        random = self._random(purpose=1 + self.n_fine_tunings_)
        if up_down.n_epochs:
            self.discriminative_weights_, self.discriminative_biases_ = [], []
            UpDown(stack, self.n_gibbs_steps, random).train(data, labels, up_down)
        if discriminative.n_epochs:
            copy = FeedForward(self.discriminative_weights_, self.discriminative_biases_)
            copy = copy if copy.weights else FeedForward.unrolled(stack)
            self.discriminative_weights_, self.discriminative_biases_ = copy.weights, copy.biases
            copy.train(data, labels, self.dropout, discriminative, random)

    def _codes(self, labels: NDArray[Any]) -> NDArray[np.intp]:
        known = {label: code for code, label in enumerate(self.classes_.tolist())}
        codes = np.array([known.get(label, -1) for label in labels.tolist()], np.intp)
        refuse_cells("y", codes < 0, f"the label is not among the classes {list(known)}")
        return codes

    def _one_hot(self, codes: NDArray[np.intp], dtype: DTypeLike) -> Reals:
        return np.eye(len(self.classes_), dtype=dtype)[codes]

    @property
    def _stack(self) -> Stack:
        """Layers that share their arrays with the fitted attributes."""
        check_is_fitted(self)
        n_classes = len(self.classes_)
        units = [self._units, *[BinaryUnits()] * (len(self.weights_) - 2), LabelledUnits(n_classes)]
        shared = self.visible_biases_, self.hidden_biases_, units
        *recognition, top = map(Layer, self.weights_, *shared)
        return Stack(
            recognition, list(map(Layer, self.generative_weights_, *shared)), top, n_classes
        )

    @property
    def _n_features_out(self) -> int:
        return len(self.hidden_biases_[-1])

    def _check_loaded(self) -> None:
        check_count("n_fine_tunings_", self.n_fine_tunings_, 0)
        sizes, n_classes = [self.n_features_in_, *map(len, self.hidden_biases_)], len(self.classes_)
        check_count("the number of hidden layers", len(sizes) - 1, 2)
        directed = list(pairwise(sizes[:-1]))
        upward = [*directed, (sizes[-2] + n_classes, sizes[-1])]
        copied = list(pairwise([*sizes, n_classes])) if self.discriminative_weights_ else []
        expected: list[tuple[list[Reals], list[Any]]] = [
            (self.weights_, upward),
            (self.generative_weights_, directed),
            (self.visible_biases_, [shape[:1] for shape in upward]),
            (self.hidden_biases_, [shape[1:] for shape in upward]),
            (self.discriminative_weights_, copied),
            (self.discriminative_biases_, [shape[1:] for shape in copied]),
        ]
        for arrays, shapes in expected:
            self._check_arrays(
                [self.independent_biases_, *arrays], [(n_classes, sizes[-2]), *shapes]
            )
