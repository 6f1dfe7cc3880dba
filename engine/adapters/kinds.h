#pragma once

#include <memory>

#include "adapters/adapter.h"

namespace danlu {

std::shared_ptr<const Adapter> makeAdapter(AdapterKind kind, double scale);

/// The kind that a file's tensors are of. Throws InputError, naming the kind, for one that Danlu does not have.
AdapterKind adapterKindIn(const TensorMap& stored, const fs::path& file);

}  // namespace danlu
