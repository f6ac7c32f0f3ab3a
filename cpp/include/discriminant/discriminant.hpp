#pragma once

// The whole C++ interface. Start with `fit`, which estimates a `Model` from a table of rows, or
// with `Learner`, which does so from a stream.

#include "discriminant/adapt.hpp"
#include "discriminant/confusion.hpp"
#include "discriminant/errors.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/fit.hpp"
#include "discriminant/folds.hpp"
#include "discriminant/formula.hpp"
#include "discriminant/intervals.hpp"
#include "discriminant/labels.hpp"
#include "discriminant/learner.hpp"
#include "discriminant/leave_one_out.hpp"
#include "discriminant/model.hpp"
#include "discriminant/model_file.hpp"
#include "discriminant/options.hpp"
#include "discriminant/out_of_fold.hpp"
#include "discriminant/parameters.hpp"
#include "discriminant/projection.hpp"
#include "discriminant/report.hpp"
#include "discriminant/roc.hpp"
#include "discriminant/scan.hpp"
#include "discriminant/solve.hpp"
#include "discriminant/statistics.hpp"
#include "discriminant/table.hpp"
#include "discriminant/validation.hpp"
