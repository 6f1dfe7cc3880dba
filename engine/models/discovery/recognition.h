#pragma once

#include <span>

#include "models/api/family.h"
#include "weights/weight_sets.h"

namespace danlu {

/// Tells by their tensors which networks a set of files holds: usually one, and several in an all-in-one checkpoint.
/// Reads only headers. `borrowedConfig` is tried for weights without a config.json of their own.
/// Throws InputError, saying what the files are instead, if they hold no network of these families.
std::vector<Part> recognise(const WeightSet& set, std::span<const Family> families,
                            const fs::path& borrowedConfig = {});

/// Why the part cannot be loaded; empty if it can.
std::optional<Message> faultOf(const Part& part);

/// "the VAE of Wan (2.1-VAE)", for other messages.
Message describePart(const Part& part);

}  // namespace danlu
