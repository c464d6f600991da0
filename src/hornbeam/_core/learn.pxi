# Training. Settings arrive by keyword, already of the right types; the core checks their ranges.

from libc.stdint cimport int64_t, uint8_t
from libcpp.optional cimport optional

from . cimport core


cdef uint8_t choice(dict settings, str name, tuple in_core_order) except? 255:
    return in_core_order.index(settings[name])


cdef core.Ids ids_of(const int64_t[::1] ids) except *:
    return core.Ids(&ids[0], ids.shape[0]) if ids is not None and ids.shape[0] else core.Ids()


cdef class Dataset:
    cdef core.Dataset data
    cdef object arrays

    def __cinit__(self, Table table not None, target, str label_type, const double[::1] weights):
        self.arrays = (table, target, weights)
        self.data.features = table.table
        self.data.label_type = label_type.encode()
        fill_column(self.data.target, target)
        if weights is not None and weights.shape[0]:
            self.data.weights = core.Doubles(&weights[0], weights.shape[0])

    def classes(self, n_jobs):
        cdef vector[core.Value] found
        cdef Run run
        configure(run, n_jobs)
        with nogil:
            found = core.classes_of(self.data, run)
        return list_values(found), self.data.label_type.decode()


cdef int fill_hold_out(core.HoldOut& out, dict settings) except -1:
    cdef core.Fold fold
    if settings["validation"] is not None:
        out.validation = &(<Dataset?>settings["validation"]).data
    for train, test in settings["folds"]:
        fold.train = train
        fold.test = test
        out.folds.push_back(fold)
    out.fold_of_row = ids_of(settings["fold_of_row"])
    out.groups = ids_of(settings["groups"])
    out.n_folds = settings["n_folds"]
    out.random_state = settings["random_state"]
    return 0


cdef int fill_cart(core.CartSettings& out, dict settings) except -1:
    out.criterion = <core.CriterionKind>choice(
        settings,
        "criterion",
        ("gini", "entropy", "twoing", "ordered_twoing", "squared_error", "absolute_error"),
    )
    out.missing = <core.CartMissing>choice(settings, "missing", ("surrogate", "learned"))
    out.prune = <core.PruneRule>choice(settings, "prune", (None, "1se", "min"))
    if settings["max_depth"] is not None:
        out.max_depth = <int64_t>settings["max_depth"]
    if settings["max_leaf_nodes"] is not None:
        out.max_leaf_nodes = <int64_t>settings["max_leaf_nodes"]
    if settings["cp"] is not None:
        out.cp = <double>settings["cp"]
    out.min_samples_split = settings["min_samples_split"]
    out.min_samples_leaf = settings["min_samples_leaf"]
    out.min_samples_level = settings["min_samples_level"]
    out.min_impurity_decrease = settings["min_impurity_decrease"]
    out.max_categories = settings["max_categories"]
    out.max_surrogates = settings["max_surrogates"]
    out.linear_splits = settings["linear_splits"]
    out.truncate = settings["truncate"]
    if "regression_accuracy" in settings:
        out.regression_accuracy = settings["regression_accuracy"]
    else:
        out.prune_on = <core.PruneOn>choice(settings, "prune_on", ("error", "brier"))
        out.priors = settings["priors"]
        out.class_weight = settings["class_weight"]
        out.balance_classes = settings["balance_classes"]
        out.costs = settings["costs"]
    return fill_hold_out(out.cv, settings)


cdef int fill_c45(core.C45Settings& out, dict settings) except -1:
    out.confidence = settings["confidence"]
    out.min_cases = settings["min_cases"]
    out.prune = settings["prune"]
    out.subtree_raising = settings["subtree_raising"]
    out.missing = <core.C45Missing>choice(
        settings, "missing", ("fractional", "most_common", "drop")
    )
    out.thresholds = <core.Thresholds>choice(settings, "thresholds", ("midpoint", "observed"))
    return 0


cdef int fill_c50(core.C50Settings& out, dict settings) except -1:
    out.trials = settings["trials"]
    out.confidence = settings["confidence"]
    out.min_cases = settings["min_cases"]
    out.group_levels = settings["group_levels"]
    out.early_stopping = settings["early_stopping"]
    out.costs = settings["costs"]
    return 0


def train(str learner, Dataset data not None, dict settings not None, n_jobs, progress):
    """The model, and the learner's warnings."""
    cdef Run run
    cdef core.Relay relay
    cdef optional[core.Model] model
    cdef core.CartSettings cart
    cdef core.C45Settings c45
    cdef core.C50Settings c50
    configure(run, n_jobs)
    relay.attach(run, progress)
    if learner == "cart":
        fill_cart(cart, settings)
        with nogil:
            model = core.train_cart(data.data, cart, run, relay.observer)
    elif learner == "c45":
        fill_c45(c45, settings)
        with nogil:
            model = core.train_c45(data.data, c45, run, relay.observer)
    elif learner == "c50":
        fill_c50(c50, settings)
        with nogil:
            model = core.train_c50(data.data, c50, run, relay.observer)
    else:
        with nogil:
            model = core.train_id3(data.data, run, relay.observer)
    if progress is not None:
        progress(relay.trees_planned(), relay.trees_planned())
    return wrap_model(model), [text.decode() for text in relay.warnings]
