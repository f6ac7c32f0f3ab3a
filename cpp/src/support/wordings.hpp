#pragma once

// The words of the core's errors and warnings. `fail`, `require` and `say` fill them in.

#include "support/message.hpp"

namespace discriminant::detail::errors {

// Tables, labels and weights.
inline constexpr Wording infinite_cell{
    Cause::not_finite, "X contains infinity in {}, {}; remove the row or fill in the value"};
inline constexpr Wording missing_cell{
    Cause::not_finite,
    "X contains NaN (a missing value) in {}, {}; remove the row, fill in the value, or fit a "
    "Gaussian model with `missing=\"marginalize\"`, which scores such rows and learns from them, "
    "though not in a stream, from Dask, under `half_life` or without labels"};
inline constexpr Wording score_overflows{
    Cause::not_finite,
    "{} lies so far from the classes that its score overflows; remove it, or check its units"};
inline constexpr Wording model_width{Cause::shape, "X has {} features, but the model has {}"};
inline constexpr Wording stream_width{
    Cause::shape, "X has {} features, but the {} {}; give the same columns each time"};
inline constexpr Wording class_index{Cause::label,
                                     "{} has the class index {}; indices must be from 0 to {}"};
inline constexpr Wording classes_per_label{Cause::shape, "give one class per distinct label"};
inline constexpr Wording weight_count{
    Cause::shape, "sample_weight has {} values for {} rows; give one weight per row"};
inline constexpr Wording weight_value{
    Cause::weight,
    "sample_weight is {} in {}; weights are frequencies and must be finite and at least 0"};
inline constexpr Wording weight_sum{
    Cause::weight, "the sum of sample_weight overflows; divide the weights by a constant"};
inline constexpr Wording epsilons{
    Cause::argument, "epsilons must be empty or hold one value from 0 to 1 for each column"};
inline constexpr Wording posterior_buffer{
    Cause::argument, "out must be a writable float64 array with one value per class"};

// Statistics.
inline constexpr Wording empty_statistics{Cause::shape,
                                          "statistics need at least one feature and one class"};
inline constexpr Wording feature_limit{Cause::limit,
                                       "{} features are past the limit of {}; select fewer, and "
                                       "check that each row of X is one sample"};
inline constexpr Wording full_feature_limit{
    Cause::limit,
    "{} features are past the limit of {} for a full covariance; use NaiveLDA or NaiveQDA, or "
    "select fewer features{}"};
inline constexpr Wording class_limit{
    Cause::limit,
    "{} classes are past the limit of {}; check that the labels are classes, or merge some"};
inline constexpr Wording statistics_limit{
    Cause::limit,
    "the statistics of {} classes and {} features would take {} GiB, past the limit of {} GiB; use "
    "fewer of either, or a model with a pooled or diagonal covariance{}"};
inline constexpr Wording weighted_squares_overflow{
    Cause::magnitude,
    "the weighted squares of {} overflow; divide the column or the weights by a constant"};
inline constexpr Wording weighted_squares_underflow{
    Cause::magnitude,
    "the weighted squares of {} underflow; multiply the column or the weights by a constant"};
inline constexpr Wording squares_overflow{Cause::magnitude,
                                          "the squares of {} overflow; divide it by a constant"};
inline constexpr Wording squares_out_of_range{
    Cause::magnitude, "the squares of {} overflow or underflow; rescale it"};
inline constexpr Wording far_class{Cause::magnitude,
                                   "{} lies so far from the other classes in {} that scores would "
                                   "overflow; remove its extreme values, or check their units"};
inline constexpr Wording merged_weights_overflow{
    Cause::weight, "the sum of the weights overflows; divide them by a constant"};
inline constexpr Wording merged_shapes{
    Cause::shape, "only statistics with the same features, classes and scatter can be merged"};
inline constexpr Wording negative_age{Cause::argument, "half_lives must be at least 0"};
inline constexpr Wording class_selected_twice{Cause::label,
                                              "{} does not exist or is selected twice"};
inline constexpr Wording class_left_out{Cause::label, "{} has rows and cannot be left out"};

// Options.
inline constexpr Wording unknown_kernel{
    Cause::option, "DISCRIMINANT_ISA names no kernel; set it to baseline, avx2 or avx512"};
inline constexpr Wording unknown_kind{Cause::option, "the kind of model is unknown"};
inline constexpr Wording zero_or_one{Cause::option, "{} must be 0 or 1, not {}"};
inline constexpr Wording share{Cause::option, "{} must be from 0 to 1, not {}"};
inline constexpr Wording only_for{Cause::option, "{} applies only to {}"};
inline constexpr Wording fisher_ddof{Cause::option, "Fisher's discriminant has no ddof"};
inline constexpr Wording half_life{Cause::option, "`half_life` must be a positive number of rows"};
inline constexpr Wording half_life_value{Cause::option,
                                         "`half_life` must be a positive number of rows, not {}"};
inline constexpr Wording half_life_ddof{
    Cause::option, "`half_life` makes weights that are not frequencies; use ddof=0 with it"};
inline constexpr Wording scatter_too_small{
    Cause::option,
    "these statistics keep only the {} scatter, which this model cannot use; gather them with "
    "scatter=\"per_class\""};
inline constexpr Wording pooled_forgetting{
    Cause::option,
    "`forgetting` by class needs each class's scatter, and these statistics are pooled; set it "
    "before the first rows, or fit again"};
inline constexpr Wording no_freedom{
    Cause::weight,
    "ddof=1 leaves no degrees of freedom for {}, because sample weights count as frequencies; "
    "scale the weights up or use ddof=0"};

// Decisions.
inline constexpr Wording too_few_classes{
    Cause::label, "found {} class with positive weight; at least 2 are needed"};
inline constexpr Wording fisher_classes{
    Cause::label,
    "Only binary classification is supported. Fisher's discriminant got {} classes; use LDA, whose "
    "transform is its multi-class form"};
inline constexpr Wording fisher_decision{
    Cause::option, "Fisher's discriminant has no priors or costs; set threshold, or use LDA"};
inline constexpr Wording fisher_temperature{
    Cause::option,
    "Fisher's discriminant has no posteriors for a `temperature` to act on; use LDA"};
inline constexpr Wording temperature{Cause::option, "`temperature` must be from {} to {}, not {}"};
inline constexpr Wording prior_count{Cause::option,
                                     "priors has {} value(s) for {} classes; give one per class, "
                                     "in the order of the sorted labels{}"};
inline constexpr Wording prior_value{Cause::option,
                                     "the prior of {} is {}; priors must be from 0 to 1"};
inline constexpr Wording prior_sum{Cause::option,
                                   "priors sum to {}, not 1; divide them by their sum"};
inline constexpr Wording priors_twice{Cause::option,
                                      "priors are both listed and uniform; clear one of the two"};
inline constexpr Wording priors_without_rows{
    Cause::label, "no class with a positive prior has rows yet; learn from some"};
inline constexpr Wording cost_limit{Cause::limit, "{} classes are past the limit of {} for {}"};
inline constexpr Wording cost_shape{
    Cause::option,
    "costs must be {} by {}, with true classes in rows, in the order of the sorted labels"};
inline constexpr Wording cost_value{
    Cause::option, "the cost of predicting {} for {} is {}; costs must be finite and below 1e300"};
inline constexpr Wording costs_and_threshold{
    Cause::option, "costs and threshold both decide the class; set one of them to None"};
inline constexpr Wording threshold_nan{
    Cause::option, "threshold is NaN; give a number on the scale of decision_function"};
inline constexpr Wording threshold_classes{Cause::option,
                                           "threshold needs two classes, but there are {}; leave "
                                           "it unset, and use priors or costs to favour a class"};
inline constexpr Wording fisher_reject{
    Cause::option, "Fisher's discriminant has no posteriors or distances to `reject` by; use LDA"};
inline constexpr Wording min_posterior{Cause::option,
                                       "`min_posterior` must be from 0 to 1, not {}"};
inline constexpr Wording max_distance{
    Cause::option, "`max_distance` must be a positive, finite squared distance, not {}"};

// From one model to another.
inline constexpr Wording fisher_derived{
    Cause::unsupported,
    "Fisher's discriminant has no density, and so no {}; fit again, or use LDA"};
inline constexpr Wording no_marginal_features{Cause::shape,
                                              "a marginal needs at least one feature to keep"};
inline constexpr Wording unknown_feature{Cause::shape,
                                         "there is no feature {}; positions are from 0 to {}"};
inline constexpr Wording feature_twice{Cause::shape, "{} is listed twice; give each feature once"};
inline constexpr Wording adapted_classes{
    Cause::shape, "the new rows' statistics have {} classes, but must have {}"};
inline constexpr Wording nothing_to_adapt_to{Cause::shape,
                                             "there are no new rows; at least one is needed"};
inline constexpr Wording nothing_to_adapt{
    Cause::label, "{} has no rows in the model, and so no mean to adapt; learn it first"};
inline constexpr Wording sparse_new_column{
    Cause::not_finite,
    "{} is missing in nearly all new rows; add rows that have it, or take the model's marginal "
    "without it first"};
inline constexpr Wording lone_new_row{
    Cause::label,
    "{} has only one new row, which has no covariance; add rows, or set `keep_covariance=1`"};
inline constexpr Wording adapted_singular{
    Cause::singular,
    "after adapting, {} is singular, as the new rows are too few or do not vary in every "
    "direction; raise `keep_covariance`, or add rows"};

// Integer exports.
inline constexpr Wording integer_rule{Cause::unsupported,
                                      "an int16 export cannot honour {}; {}, or export as float32"};
inline constexpr Wording integer_limit{
    Cause::limit, "{} {} are past the limit of {} for an int16 export; export as float32"};
inline constexpr Wording integer_range{
    Cause::magnitude,
    "16-bit integers cannot hold {}, whose mean is {} and deviation {} in {}; shift or scale it "
    "to within -32768 and 32767 before fitting"};
inline constexpr Wording integer_precision{
    Cause::magnitude,
    "some classes lie so many deviations apart in {} that an int16 export could not tell the close "
    "ones apart; leave that column out, or set shrinkage"};
inline constexpr Wording integer_resolution{
    Cause::magnitude,
    "16-bit integers cannot resolve {}, whose deviation is {}; scale it to a deviation well above "
    "1 before fitting"};

// Models.
inline constexpr Wording parameters_kind{Cause::argument,
                                         "the model's parameters need a known kind"};
inline constexpr Wording parameters_weights{Cause::weight,
                                            "the model's parameters need finite weights, positive "
                                            "for at least two classes and negative for none"};
inline constexpr Wording parameters_means{
    Cause::argument, "the model's parameters need a finite mean for each class and feature"};
inline constexpr Wording parameters_covariances{
    Cause::covariance,
    "the model's parameters need finite covariances of the number and size that the kind implies"};
inline constexpr Wording parameters_dropped{
    Cause::argument, "the model's parameters need dropped columns that exist, in ascending order"};
inline constexpr Wording covariance_not_finite{Cause::covariance, "{} contains NaN or infinity"};
inline constexpr Wording not_symmetric{Cause::covariance, "{} is not symmetric in {}, {}"};
inline constexpr Wording not_definite{Cause::covariance,
                                      "{} is not positive definite; add a little to its diagonal"};
inline constexpr Wording barely_definite{Cause::covariance,
                                         "{} is not positive definite to within rounding; add a "
                                         "little to its diagonal, or remove collinear columns"};
inline constexpr Wording matrix_limit{
    Cause::limit,
    "{} would have {} by {} entries{}, past the limit of {} features or {} GiB in all; {}"};
inline constexpr Wording factor_limit{
    Cause::limit,
    "the covariances of {} classes, each blended from {} rows, would pass the limit of {} GiB; use "
    "LDA, or set `shrinkage` without pooling (in a grid, keep only the poolings 0 and 1)"};
inline constexpr Wording singular{Cause::singular, "{}; use `on_singular=\"regularize\"`, {}"};
inline constexpr Wording means_too_far{
    Cause::magnitude,
    "the class means are so many deviations apart that scores overflow; remove the column that "
    "separates them, or its extreme values"};
inline constexpr Wording same_means{Cause::label,
                                    "the two classes have the same mean, so no direction separates "
                                    "them; use QDA, which also compares their spreads"};
inline constexpr Wording no_linear_form{Cause::unsupported, "a quadratic model has no linear form"};
inline constexpr Wording no_projection{Cause::unsupported,
                                       "a quadratic model has no projection; use LDA"};
inline constexpr Wording no_density{
    Cause::unsupported, "Fisher's discriminant has no density and so no posteriors; use LDA"};

// Metrics.
inline constexpr Wording confusion_limit{Cause::limit,
                                         "{} classes are past the limit of {} for a confusion "
                                         "matrix; check that the labels are classes"};
inline constexpr Wording confusion_class{Cause::label, "{} has a class index that is out of range"};
inline constexpr Wording score_columns{Cause::shape, "scores must be one column"};
inline constexpr Wording score_nan{Cause::not_finite,
                                   "the score in {} is NaN; remove the row or score it"};
inline constexpr Wording outcome_value{Cause::label, "the outcome in {} is not 0 or 1"};
inline constexpr Wording one_outcome{Cause::label,
                                     "a ROC curve needs two classes, but there are no {} rows with "
                                     "positive weight; check the labels and pos_label"};
inline constexpr Wording foreign_curve{Cause::argument, "the curve is not that of these scores"};
inline constexpr Wording paired_lengths{
    Cause::shape,
    "the curves have {} and {} rows; a paired test needs two scores for the same rows, and other "
    "rows need `paired=False`"};
inline constexpr Wording paired_rows{
    Cause::label,
    "the curves differ in the outcome or weight of {}; a paired "
    "test needs two scores for the same rows, and other rows need `paired=False`"};
inline constexpr Wording level{Cause::option,
                               "level must be between 0 and 1, such as 0.95, not {}"};
inline constexpr Wording partial_range{
    Cause::option, "a partial area needs two different rates from 0 to 1, not {} and {}"};
inline constexpr Wording class_without_scores{Cause::shape,
                                              "the class of {} has no column of scores"};
inline constexpr Wording class_without_rows{Cause::label,
                                            "{} has no rows of positive weight; leave it out"};
inline constexpr Wording point_nan{Cause::option, "threshold is NaN; give a number"};
inline constexpr Wording point_out_of_reach{
    Cause::option,
    "no threshold reaches {} = {}, because some scores are -infinity; make them finite"};
inline constexpr Wording point_costs{Cause::option, "costs must be finite"};

// Leave-one-out.
inline constexpr Wording fisher_left_out{
    Cause::unsupported, "Fisher's discriminant has no posteriors to cross-validate; use LDA"};
inline constexpr Wording weights_left_out{Cause::unsupported, "leave-one-out takes no weights"};
inline constexpr Wording half_life_left_out{
    Cause::option, "leave-one-out weighs all rows alike; set `half_life` to None"};
inline constexpr Wording empty_class_left_out{
    Cause::label, "leave-one-out needs a row of every class; leave the empty ones out"};
inline constexpr Wording holes_left_out{
    Cause::unsupported,
    "leave-one-out takes only complete rows, even with `missing=\"marginalize\"`; use "
    "cross_validate, with a fold for each row if need be"};
inline constexpr Wording no_prior_left{Cause::option,
                                       "no class with a positive prior is left; change the priors"};

// Folds.
inline constexpr Wording rows_changed{
    Cause::shape,
    "the rows differ from those of the first pass; keep the data as they are meanwhile"};

// Dirty data.
inline constexpr Wording never_observed{
    Cause::not_finite,
    "{} is missing in every {} of {}, so the class has no mean there; leave the column or the "
    "class out"};
inline constexpr Wording empty_column{Cause::not_finite, "{} is missing in every {}; leave it out"};
inline constexpr Wording robust_rows{
    Cause::shape,
    "`robust=True` needs more rows than features, but {} rows in {} classes are too few for {}; "
    "select fewer features, or use a naive model, which judges each column alone"};
inline constexpr Wording robust_class_rows{
    Cause::shape,
    "`robust=True` needs more rows than features, but {} has {} row(s) for {}; set `pooling`, or "
    "use LDA or a naive model"};

// The classical report, and stepwise selection.
inline constexpr Wording diagonal_report{
    Cause::unsupported,
    "diagonal statistics have no correlations; gather them with scatter=\"per_class\""};
inline constexpr Wording report_rows{
    Cause::shape,
    "{} rows in {} classes leave no variation within a class; add rows, or if they have weights, "
    "scale those to be counts of rows"};
inline constexpr Wording wide_report{
    Cause::singular,
    "the tests need as many rows as features and classes together, but {} rows in {} classes are "
    "too few for {} features; choose fewer features, or use permutation_test with a shrunk LDA"};
inline constexpr Wording singular_report{
    Cause::singular,
    "the pooled covariance is singular, so there are no tests: {} separates the classes, but "
    "within them is constant or determined by other columns; leave it out"};
inline constexpr Wording constant_report{Cause::singular,
                                         "every column is constant; give one that varies"};

// Model files.
inline constexpr Wording irregular_path{Cause::argument,
                                        "the path is not a regular file; give that of a .dsc file"};
inline constexpr Wording file_too_large{
    Cause::limit, "the file would be past the limit of {} GiB; leave the statistics out"};
inline constexpr Wording not_a_model_file{
    Cause::file, "this is not a model file; give one that save wrote, copied as binary"};
inline constexpr Wording file_truncated{Cause::file,
                                        "the model file is truncated at {} bytes; copy it again"};
inline constexpr Wording file_version{Cause::file,
                                      "the model file has the newer format version {}, and this "
                                      "release reads up to {}; upgrade discriminant"};
inline constexpr Wording unknown_section{
    Cause::file,
    "the model file needs section {}, which is from a newer release; upgrade discriminant"};
inline constexpr Wording file_limit{Cause::file, "the model file is past the limit of {} GiB"};
inline constexpr Wording file_size{
    Cause::file, "the model file is {}: it has {} bytes and should have {}; copy it again"};
inline constexpr Wording file_damaged{Cause::file, "the model file is damaged: {}"};
inline constexpr Wording no_version{Cause::file,
                                    "the model file is damaged: it has no format version"};
inline constexpr Wording checksum{
    Cause::file, "the model file is damaged: its checksum does not match; copy it again"};

// The parts of a model file. On loading, these become the detail of `file_damaged`.
inline constexpr Wording field_range{Cause::argument, "{} is out of range"};
inline constexpr Wording fields_end_early{Cause::argument, "it ends before its last field"};
inline constexpr Wording fields_left_over{Cause::argument, "bytes follow its last field"};
inline constexpr Wording misplaced_section{Cause::argument,
                                           "section {} is repeated or out of place"};
inline constexpr Wording negative_squares{Cause::argument, "a sum of squares is negative"};
inline constexpr Wording statistics_not_finite{Cause::argument, "the statistics are not finite"};
inline constexpr Wording empty_file{Cause::argument, "a model file needs a model or statistics"};
inline constexpr Wording file_shapes{
    Cause::shape, "the model and the statistics differ in their features or classes"};
inline constexpr Wording file_kinds{Cause::argument,
                                    "the model and the options differ in their kind"};
inline constexpr Wording file_names{Cause::shape,
                                    "there must be one name for each feature, or none"};
inline constexpr Wording file_labels{Cause::label,
                                     "there must be a distinct label for each class, or none"};

// The C interface.
inline constexpr Wording null_argument{Cause::argument, "an argument is null"};
inline constexpr Wording absurd_rows{
    Cause::limit, "{} rows of {} values are more than any memory holds; check the count"};
inline constexpr Wording not_utf8{Cause::argument, "the name of {} is not UTF-8; convert it"};
inline constexpr Wording unknown_option{Cause::option, "the option is unknown"};
inline constexpr Wording unknown_output{Cause::argument, "the output is unknown"};
inline constexpr Wording output_columns{Cause::shape, "this output has {} column(s), not {}"};
inline constexpr Wording expected_count{Cause::shape, "expected {} {}, not {}"};
inline constexpr Wording file_without_model{
    Cause::argument, "the file holds only statistics, which gave no model; load it as a learner"};
inline constexpr Wording file_without_statistics{
    Cause::argument, "the file was saved without its statistics, so learning cannot resume"};
inline constexpr Wording merged_half_life{
    Cause::option, "a half-life needs the rows in order, so such learners cannot be merged"};
inline constexpr Wording unlabelled_covariance{
    Cause::argument, "without class indices the covariances stay; give keep_covariance as 1"};
inline constexpr Wording small_buffer{Cause::shape,
                                      "the file has {} bytes, and the buffer only {}"};
inline constexpr Wording new_label{
    Cause::label, "a new class needs a label unlike the others', or null if they have none"};
inline constexpr Wording merged_names{
    Cause::label, "the learners' labels or feature names differ; give both the same, in order"};

}  // namespace discriminant::detail::errors

// Warnings, and pieces of messages.
namespace discriminant::detail::phrases {

inline constexpr const char* the_covariance = "the covariance";
inline constexpr const char* the_export = "the export";
inline constexpr const char* the_new_model = "the new model's covariance";
inline constexpr const char* instead_of_new_model = "use fewer features or rows";
inline constexpr const char* every_class = "each class";
inline constexpr const char* for_each_class = " for each class";
inline constexpr const char* instead_of_covariance = "the model works without it";
inline constexpr const char* instead_of_export = "use save and the C library";
inline constexpr const char* class_covariance = "the covariance of {}";
inline constexpr const char* pooled_covariance = "the pooled covariance";
inline constexpr const char* declare_classes = ", or declare the classes to partial_fit";
inline constexpr const char* at_most_rows = ", or give at most {} rows";
inline constexpr const char* without = "without {}, {}";
inline constexpr const char* first_in_fold = "Without {} (and perhaps others): {}";
inline constexpr const char* no_shuffle_fits =
    "{} shuffles of the labels in a row could not be fitted; in the last, {}";
inline constexpr const char* singular_refits =
    "{} row(s) leave a singular covariance when left out. Without {}: {}";

// Why a covariance is singular.
inline constexpr const char* singular_within = "the within-class covariance is singular";
inline constexpr const char* too_few_rows = ": {} rows in {} classes are too few for {} features";
inline constexpr const char* separating =
    ": the classes differ in {}, which within each class is constant or determined by other "
    "columns";
inline constexpr const char* singular_classes = "the covariance is singular in {}";
inline constexpr const char* small_class = ": {} has {} row(s) and needs {} for {} features";
inline constexpr const char* flat_in_class =
    ": in {}, {} is constant or determined by other columns";
inline constexpr const char* remedy = "add rows{}{} or remove columns";
inline constexpr const char* set_option = ", set {}";

// What the solve did about it, and its other warnings.
inline constexpr const char* regularized =
    "No maximum-likelihood model exists, as {}. Regularised it: {}. To avoid this, {}.";
inline constexpr const char* gave_variance = "gave {} a small variance";
inline constexpr const char* shrank = "shrank the covariance towards its diagonal by {}";
inline constexpr const char* blended = "blended the pooled covariance into {}";
inline constexpr const char* dropped =
    "Dropped {} for all classes: constant or determined by other columns, to within rounding.";
inline constexpr const char* dropped_sparse =
    "Dropped {} for all classes: missing in so many rows that its variance cannot be estimated.";
inline constexpr const char* coarse_type =
    " If the variation is real, its type is too coarse for its offset: pass float64.";
inline constexpr const char* ill_conditioned =
    "The correlation matrix {} has a condition number near 1e{}, so posteriors may be off by more "
    "than 1e-6; remove nearly collinear columns or extreme rows.";
inline constexpr const char* small_sample =
    "{}: {} degrees of freedom for {} features. With fewer than two for each, the covariance is "
    "mostly noise and the model is apt to predict badly; {}, or {}.";
inline constexpr const char* few_rows = "There are only {} in {} classes";
inline constexpr const char* few_class_rows = "There are few rows in {}, and only {} in {}";
inline constexpr const char* few_rows_in_class = "There are only {} in {}";
inline constexpr const char* counted_rows = "{} rows";
inline constexpr const char* weighed_rows = "{} rows by weight";
inline constexpr const char* add_rows = "add rows";
inline constexpr const char* forget_slower = "lengthen `half_life`";
inline constexpr const char* set_shrinkage = "set `shrinkage=\"auto\"`";
inline constexpr const char* use_shrunk_lda = "use `LDA(shrinkage=\"auto\")`";
inline constexpr const char* not_converged =
    "EM did not converge in {} steps for {}, so the model is not quite the most likely one; leave "
    "out the columns that are mostly missing, such as {}.";
inline constexpr const char* sparse_column =
    "Only a few rows have {}: {} of the {} in {}. What the model learns of it is mostly noise, "
    "and is apt to spoil the predictions; leave the column out.";
inline constexpr const char* many_outliers =
    "The robust fit left out {}% of the rows in {}. So many are seldom errors: the data may be "
    "skewed, or a class may be wider than the others or have subgroups. Transform the skewed "
    "columns, as by a logarithm, or fit without `robust=True`.";
inline constexpr const char* some_column = "some column";
inline constexpr const char* small_report =
    "There are only {} degrees of freedom for {} features. With fewer than two for each, the axes "
    "fit mostly noise and Bartlett's p-values are too small; choose fewer features, or use "
    "permutation_test.";
inline constexpr const char* pooled_box =
    "The statistics are pooled, and lack the classes' own covariances.";
inline constexpr const char* small_box =
    "The covariance of {} is singular, as it has {} row(s) for {} features.";
inline constexpr const char* singular_box =
    "The covariance of {} is singular, as {} is constant there or determined by other columns; "
    "leave that out for a test.";
inline constexpr const char* rough_box =
    "The classes have so few rows for their features that Box's p-value is apt to be too small; "
    "choose fewer features, or disregard it.";
inline constexpr const char* unsteady_report =
    "Some columns are nearly collinear, so their coefficients are huge and mean little; leave one "
    "of those out.";
inline constexpr const char* crowded_selection =
    "Selected {} features with {} degrees of freedom, so most of them only fit noise; set "
    "`max_features`, or raise `enter`.";
inline constexpr const char* unselected_separator =
    "Did not select {}, which separates the classes but within them is constant or determined by "
    "the selected columns, and so has no F. If it only restates the label, leave it out; if not, "
    "classify by it.";
inline constexpr const char* whole_table = "the table";
inline constexpr const char* any_row = "row";
inline constexpr const char* kept_row = "row (outliers aside)";
inline constexpr const char* within_classes = "within classes";
inline constexpr const char* of_class = "of {}";

}  // namespace discriminant::detail::phrases
