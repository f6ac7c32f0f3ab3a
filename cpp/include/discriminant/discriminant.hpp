#pragma once

// The whole C++ interface: rows -> Statistics -> solve -> Model -> scores -> RocCurve.

#include "discriminant/adapt.hpp"
#include "discriminant/confusion.hpp"
#include "discriminant/errors.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/labels.hpp"
#include "discriminant/learner.hpp"
#include "discriminant/leave_one_out.hpp"
#include "discriminant/model.hpp"
#include "discriminant/model_file.hpp"
#include "discriminant/options.hpp"
#include "discriminant/parameters.hpp"
#include "discriminant/projection.hpp"
#include "discriminant/roc.hpp"
#include "discriminant/solve.hpp"
#include "discriminant/statistics.hpp"
#include "discriminant/table.hpp"
