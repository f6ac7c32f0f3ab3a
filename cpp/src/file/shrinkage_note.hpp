#pragma once

// Format 1 has no field for the amounts of shrinkage, and they must not cost a file its readers. So
// they are the first member of the metadata, which readers that do not know it pass over.

#include <cstddef>
#include <string>
#include <vector>

namespace discriminant::detail {

/// Metadata that is neither empty nor a JSON object stays as it is.
std::string with_shrinkages(const std::string& metadata, const std::vector<double>& shrinkages);

/// Removes that member, if it is there with this many amounts, and returns them.
std::vector<double> take_shrinkages(std::string& metadata, std::size_t count);

}  // namespace discriminant::detail
