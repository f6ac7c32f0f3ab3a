"""The words of the errors and warnings that Python gives, by cause. The core has its own.

In a field, `!r` shows a value as the user would type it and `!l` lists several. After a colon,
`row`, `column`, `class` or `option` records it as a culprit, and `message` embeds another message.
"""

WORDINGS = {
    "type": {
        "wrong_type": "{name} must be {allowed}, not {type}",
        "sparse": "{name} is sparse, and a covariance needs dense data; pass {name}.toarray()",
        "sparse_column": "{name:column} of X is sparse; convert it with .sparse.to_dense()",
        "nested_column": "{name:column} of X is nested; give each value its own column",
        "lazy_frame": "X is a lazy frame; pass X.collect()",
        "complex": "Complex data not supported in {name}; give real and imaginary parts as columns",
        "cell": "{name} has {cell!r} in {row:row}",
        "cell_in_column": "{name} has {cell!r} in {row:row}, {column:column}",
        "text_cell": "{cell:message}, which is text; convert it to numbers or leave it out",
        "nested_cell": "{cell:message}; the argument must be free of strings and hold a number per "
        "cell",
        "odd_cell": "{cell:message}, which is not a real number; convert it or leave it out",
        "text_scores": "scores has text, such as {score!r}; give the order of the ratings with "
        "levels=[lowest, ..., highest]",
        "out": "out must be a float64 array with one value per class",
        "not_ours": "{caller} needs an instance of one of the five models, not {type}; for a "
        "pipeline or a DiscriminantCV, use scikit-learn's {instead}",
        "summary_of_model": "summary takes rows or statistics, not a model; pass X and y, or the "
        "model's statistics_",
        "compare": "compare needs another ROC curve, not {type}",
    },
    "shape": {
        "ragged": "{row:row} of {name} has {length} value(s), but row 0 has {first}; give every "
        "row the same length",
        "flat_table": "X must be rows by features, but has shape {shape}. Reshape your data with "
        "X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row",
        "deep_table": "X must be rows by features, but has shape {shape}. Reshape your data with "
        "X.reshape(len(X), -1)",
        "no_features": "X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.",
        "no_rows": "{name} has no rows; at least one is needed",
        "width": "X has {given} features, but {owner} is expecting {features} features as input; "
        "give the columns that it was fitted on",
        "names": "The feature names should match those that were passed during fit.\n{changes}"
        "Select the columns of the fit, as in X[model.feature_names_in_].",
        "unseen_names": "Feature names unseen at fit time:\n{names}",
        "missing_names": "Feature names seen at fit time, yet now missing:\n{names}",
        "name_order": "Feature names must be in the same order as they were in fit.\n",
        "input_names": "input_features is not equal to feature_names_in_",
        "input_count": "input_features should have length equal to the {features} features, not "
        "{given}",
        "several_rows": "x has shape {shape}; give one row, or use partial_fit for several",
        "dict_row": "x is a dict with the keys {keys!l}, but the columns are {columns!l}; give a "
        "list of values, or fit on named columns",
        "several_labels": "label must be a single label; use partial_fit for several rows",
        "row_width": "x has shape {shape}, but {owner} is expecting one row of {features} "
        "features; use the batch methods for several rows",
        "label_count": "{name} has {rows} rows, but {labels} has {count} labels; the lengths must "
        "match",
        "label_column": "A column-vector y was passed when a 1d array was expected; pass "
        "{name}.ravel()",
        "label_shape": "{name} should be a 1d array with one label per row, but has shape {shape}; "
        "for one-hot labels, pass their argmax",
        "weight_shape": "sample_weight has shape {shape} for {rows} rows; give one weight per row",
        "key_shape": "{name} has shape {shape} for {rows} rows; give one value per row",
        "changed_rows": "the rows differ from those of the first pass; keep the data as they are "
        "meanwhile, or persist them",
        "one_score": "scores must hold one score per row, not {scores!r}",
        "score_shape": "scores has shape {shape}; give one score per row, such as the positive "
        "class's column, or give roc_auc multi_class='ovr' or 'ovo'",
        "score_columns": "scores has shape {shape}, but y_true has {count} class(es); give one "
        "column for each, in the order of the sorted labels",
        "rating_shape": "scores has shape {shape}; give one rating per row",
        "covariance_shape": "covariance has shape {given}, but {owner} needs {shape}",
        "one_label": "y must hold one label per row, not {y!r}; pass the column",
        "dask_dimensions": "a Dask array must have one or two dimensions, not {count}",
        "dask_lengths": "X has {rows} rows, but {name} has {count}; the lengths must match",
        "misaligned": "X and the columns that go with it differ in length",
        "no_partitions": "there are no rows; at least one is needed",
        "in_partition": "in partition {number}: {error:message}",
        "scatters": "statistics with scatter={first!r} and {second!r} cannot be merged; gather "
        "both with the same",
        "mask_length": "features is a mask of {given} values, but the model has {features} "
        "features",
        "unknown_position": "features has {feature!r}, but the model's columns are the positions "
        "from 0 to {last}",
        "unknown_feature": "features has {feature!r}, which is not the name of one column; the "
        "columns are {names!l}",
        "empty_statistics": "the statistics have no rows; update them with some",
    },
    "label": {
        "no_labels": "this requires {name} to be passed, but the target {name} is None",
        "missing_label": "{name} has a missing label (NaN or None) in {row:row}; remove the row",
        "complex_labels": "Complex data not supported in {name}; use integers or strings",
        "label_dtype": "Unknown label type {dtype} in {name}; use integers or strings",
        "continuous": "Unknown label type: continuous. {name} has {label:class} in {row:row}; use "
        "integers, booleans or strings as classes, and no infinity",
        "label_type": "Unknown label type: {name} has {label!r} in {row:row}; use integers, "
        "booleans or strings",
        "mixed_labels": "{name} mixes {first!r} in row {start} with {label:class} in {row:row}; "
        "give all labels one type",
        "other_labels": "{name} has labels such as {label:class}, but {other} has {theirs!r}; give "
        "all labels one type",
        "undeclared": "y has {label:class}, which is not in classes ({classes!l}); add it there, "
        "or leave classes out",
        "unknown_label": "y has {label:class}, but the classes are {classes!l}; leave "
        "those rows out",
        "unlisted": "{name} has {label:class}, which is not in labels ({labels!l}); add it there, "
        "or leave those rows out",
        "repeated_label": "labels has {label:class} twice; list each once",
        "classes": "classes must hold {count} distinct labels, one for each row of means",
        "no_positive": "the labels are {classes!l}; name the positive one with pos_label",
        "unknown_positive": "pos_label={label:class} is not among the labels {classes!l}",
        "two_labels": "a ROC curve needs two classes, but the labels are {classes!l}",
        "two_classes": "a ROC curve needs two classes, but the model has {count}; use roc_auc with "
        "multi_class on its posteriors",
        "unknown_rating": "the rating {rating!r} in {row:row} is not among the levels {levels!l}",
        "label_lacking": "{name} has the labels {labels!l}, without {label:class}; give it exactly "
        "{wanted!l}",
        "label_spare": "{name} has the label {label:class} too; give it exactly {wanted!l}",
        "foreign_labels": "{name} has the labels {labels!l}, which are not {wanted!l}, so its "
        "values are taken in that order; rename its index or columns, or pass an array",
        "reject_type": "the label of {name:option} is {label:class}, but the classes are such as "
        "{theirs!r}; give it their type",
        "replaced_reject": "the file calls a rejected row {text!r}, but its classes are numbers, "
        "so the label here is -2; choose another with with_decision",
        "unsavable_label": "the label {label:class} cannot be saved; use integers or strings",
    },
    "option": {
        "value": "{name:option} must be {allowed}, not {value!r}",
        "unknown_option": "Invalid parameter {name!r} for {owner}; it has {known}",
        "no_limit": "a Reject without a limit would reject nothing; give min_posterior, "
        "max_distance or both",
        "unlabelled_covariance": "without labels the covariances stay as they are, whatever "
        "{name:option} says; give y, or leave it at 1",
        "remove_above_enter": "{name:option} is {remove!r}, which is above enter ({enter!r}), so a "
        "feature could come and go for ever; lower it to at most that. Both are F values, such as "
        "3.84 and 2.71, and not p-values",
        "nothing_selected": "no feature has an F of {name:option} ({enter!r}) or more, so none is "
        "selected; lower it, if the classes do differ",
        "rows_and_statistics": "statistics already hold the labels and weights; pass them alone",
        "exactly_one": "give exactly one of {names}",
        "prevalence": "prevalence only applies to costs; give both or neither",
        "positive_of_many": "with multi_class every class is positive in turn; leave pos_label out",
        "levels": "levels must list each rating once, from the lowest to the highest",
        "unordered_dask": "{name:option} needs the rows in order, which Dask does not keep; give "
        "the partitions to partial_fit one by one",
        "robust_parts": "{name:option} needs all the rows in memory at once, so it cannot learn "
        "from {source}; call fit on an array or a frame, or set it to False",
        "robust_left_out": "leave_one_out cannot repeat the search of {name:option} for each row; "
        "use cross_validate, with a fold for each row if need be",
        "robust_forgetting": "{name:option} judges all rows alike, and cannot be combined with "
        "{other:option}; leave one of them out",
        "unordered": "{name:option} needs the rows in order; use partial_fit, or set it to None",
        "unordered_folds": "{name:option} needs the rows in order, which folds do not keep; leave "
        "it unset",
    },
    "folds": {
        "many_folds": "{count} folds are more than the {most} {units}; set {name:option} to at "
        "most {most}",
        "one_group": "every row that has weight is in the group {group!r}, which leaves none to "
        "train on; give at least two groups",
        "one_fold": "cv puts every row that has weight in one fold, which leaves none to train on; "
        "give at least two folds",
        "fold_number": "cv has the fold number {number!r}; give whole numbers from 0, or pass the "
        "column as groups",
        "split_form": "split {number} of cv is not a pair of training and test rows, by position "
        "among the {rows} rows",
        "split_empty": "tests no row in split {number}",
        "split_again": "tests {row:row} more than once",
        "split_never": "never tests {row:row}",
        "split_training": "does not use {row:row} exactly once in split {number}",
        "no_partition": "cv {fault:message}, but it must test every row once and train on all the "
        "others; for this splitter, use scikit-learn's cross_val_score",
        "split_group": "cv puts the group {group!r} in folds {fold} ({row:row}) and {other}; keep "
        "each group in one fold, as a number for cv or GroupKFold does",
        "dask_folds": "with Dask, the folds must come from one column: give groups (and for cv a "
        "number or None), or give cv a fold number for each row",
        "lone_fold": "class {label:class} lies wholly in {fold}{more}, so no model that tests "
        "its rows has seen it, and they all count as wrong; give it rows in other folds or groups",
        "lone_fold_in_grid": "class {label:class} lies wholly in {fold}{more}, so the search "
        "could not count its rows; give it rows in other folds or groups",
        "repaired_choice": "the best cell was judged on fits that had to be repaired, so the final "
        "model may be much worse than its score; add rows to the smallest classes, or use pooling. "
        "{warning:message}",
        "no_splits": "cv gives no splits; if it is a generator that was used up, pass the splitter "
        "itself or a list",
        "few_movable": "only {movable} of {rows} rows share their {unit} with another class, so "
        "shuffling changes little and the p-value is too high; {remedy}",
        "no_judge": "every class lies wholly in one fold, so no row can judge a model; give the "
        "classes rows in several folds or groups",
        "none_movable": "each {unit} has one class, so no label can move within its {unit}; "
        "{remedy}",
        "mix_folds": "use fewer folds, which each hold several classes",
        "mix_groups": "test one row for each group, such as its mean, without groups",
    },
    "index": {
        "index_order": "{first} and {second} hold the same index in different orders, but rows "
        "pair by position; align them with .loc, or pass arrays if the positions are right",
        "other_rows": "the curves' rows have different indexes, but the test pairs them by "
        "position; build both from the same rows, or from arrays if the positions are right",
    },
    "weight": {
        "no_weight": "every sample_weight is zero; give some rows a positive weight",
        "light_weights": "{option} counts rows by sample_weight, which sums to {weight} over "
        "{rows} rows; scale the weights to a mean of 1, or set the option otherwise",
        "fractional_weight": "DeLong's variance counts rows by sample_weight, which is {weight!r} "
        "in {row:row}; leave out weights that are not counts, or resample the rows",
        "not_counts": "the {figures} count rows by sample_weight, which holds fractions or seems "
        "to balance the classes; leave out weights that are not counts, or disregard the {figures}",
        "balancing_weights": "DeLong's variance counts rows by sample_weight, which seems to "
        "balance the classes; leave it out, as it does not change the area",
    },
    "certainty": {
        "no_width": "DeLong's variance is 0, as the scores separate the classes or are all tied. "
        "An interval of no width does not make the area certain; report it with its {counts} rows "
        "and the interval of method='logit', or add rows",
        "no_difference_width": "DeLong's variance of the difference is 0, and an interval of no "
        "width does not make it certain; report the two areas with their own intervals",
        "no_spread": "DeLong's variance of the difference is 0, so the p-value of 0 means nothing; "
        "report the two areas without a test, or add rows",
    },
    "not_finite": {
        "far_row": "x lies so far from the classes that its score overflows; check its units",
        "incomplete_cell": "X contains NaN or infinity in {row:row}, {column:column}; remove the "
        "row, or fill in the value",
    },
    "magnitude": {
        "huge_cell": "{cell:message}, which is too large for float64; rescale it",
        "huge_scores": "scores has integers past 2**53 that float64 cannot tell apart; subtract "
        "the least",
        "fine_scores": "scores has values that float64 cannot tell apart; pass their ranks, or "
        "convert them if they are ties",
        "past_float32": "the model has numbers beyond the range of float32; rescale the columns, "
        "or export it with dtype='float64'",
        "far_column": "the classes lie so many deviations apart in {column:column} that the "
        "export, in {dtype}, may misjudge those that are close to each other; leave that column "
        "out, or use {remedy}",
        "sure_float32": "float32 cannot tell posteriors as near 1 as {name:option}, so the export "
        "will reject other rows; lower it, or export with dtype='float64'",
        "tight_int16": "{column:column} comes within 3 deviations of the limits of int16, so some "
        "rows may not fit; clip them to the limits, or shift or scale it before fitting",
        "coarse_float32": "float32 can barely resolve the variation of {column:column} at its "
        "offset; subtract a constant before fitting, or export with dtype='float64'",
    },
    "limit": {
        "class_limit": "{name} has more distinct labels than the limit of {limit} classes; check "
        "that the labels are classes, or merge some",
        "attribute": "{name} is not available: {error:message}",
        "grid_limit": "a grid of {count} cells is past the limit of {limit}; give fewer poolings "
        "or shrinkages",
        "fold_limit": "the statistics of {count} folds would pass the limit of 4 GiB; set "
        "{name:option} to a smaller number",
        "c_limit": "the header would hold {count} numbers, past the limit of {limit}; use save and "
        "the C library",
        "onnx_limit": "the model is past ONNX's limit of 2 GiB; use save and the C library",
    },
    "not_fitted": {
        "unfitted": "This {owner} is not fitted yet; call fit before using it",
        "no_class": "This {owner} is not fitted yet; it has seen no rows, and needs two classes",
        "one_class": "This {owner} is not fitted yet; it has seen only the class {label:class}, "
        "and needs two classes",
    },
    "unsupported": {
        "no_statistics": "this {owner} was built or saved without statistics",
        "no_shrinkage": "the file of this {owner} records neither its shrinkage nor "
        "statistics and options that give it; call fit",
        "cannot_resume": "this {owner} was built or saved without statistics, so it cannot learn "
        "more; call fit, or load a file that has them",
        "no_outliers": "outliers_ exists only after a fit with robust=True",
        "exported_holes": "the export does not keep {name:option}: {effect:message}. Give it "
        "complete rows, export a marginal for the columns that they have, or use save and the C "
        "library",
        "holes_in_c": "it refuses a row with NaN, as the class -1",
        "holes_in_int16": "integers cannot mark a missing cell, so it takes each for a value",
        "holes_in_onnx": "a row with NaN gets a meaningless label, and NaN for its probabilities",
        "no_names": "feature_names_in_ needs a fit on a frame with named columns",
        "no_posteriors": "leave_one_out needs the posteriors of an LDA, QDA, NaiveLDA or NaiveQDA "
        "instance, not {type}",
        "fisher_validation": "Fisher's discriminant has no density, and so no {name}; use LDA",
        "dask_permutations": "permutation_test needs the rows in memory; compute the Dask "
        "collections first",
        "onnx_step": "{owner} can be exported only as the last step of a pipeline, not for its "
        "transform; end the pipeline with it",
        "onnx_input": "{owner} needs one input of floats, not {inputs}; join and convert the "
        "columns in an earlier step, such as a ColumnTransformer",
        "no_projection": "{type} has no projection; use LDA or FisherDiscriminant",
        "no_axis": "the model has no axis to draw, because it dropped every column",
        "no_extra": "this needs {module}, which comes with the {extra} extra; install it with pip "
        "install '.[{extra}]' in a clone of discriminant",
    },
    "file": {
        "path": "{path} is not a path; give one such as 'model.dsc'",
        "in_file": "{path}: {error:message}",
        "damaged": "the model file is damaged: {detail}",
        "repeated_labels": "its labels repeat",
        "unknown_type": "its labels have the unknown type {type!r}",
        "odd_outliers": "its outliers are not among its rows",
        "miscounted": "its columns are miscounted",
        "only_statistics": "saving only statistics, from which learning can resume, but no model: "
        "{error:message}",
    },
}
