#pragma once

// The texts that C passes and reads, and the description that a handle keeps them in.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "c/border.hpp"

namespace discriminant::detail {

/// There must be `expected` of them, or none.
std::vector<std::string> texts_in(const char* const* texts, std::size_t count, std::size_t expected,
                                  Subject subject);
const char* text_at(const std::vector<std::string>& texts, std::size_t i);
const char* label_at(const ModelFile& description, const Decision& decision, std::int32_t index);

/// With the arguments of `discriminant_with_reject`.
void set_rejection(Decision& decision, const char* label, double min_posterior,
                   double max_distance);

/// Metadata that keeps only the labels' type, for a model with other features or classes.
std::string label_type_in(const std::string& metadata);

discriminant_model handle_of(const Solution& solution, ModelFile description);
/// As `discriminant_save_memory`.
void save_to_memory(const ModelFile& file, void* bytes, std::size_t capacity, std::size_t* size);

}  // namespace discriminant::detail
