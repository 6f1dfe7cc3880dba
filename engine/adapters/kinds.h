#pragma once

#include <memory>

#include "adapters/adapter.h"

namespace danlu {

std::shared_ptr<const Adapter> makeAdapter(const AdapterSettings& settings);
/// For tensors as Adapter::read gives them.
std::shared_ptr<const Adapter> makeStoredAdapter(AdapterKind kind, double strength = 1);

/// As people write it: "LoKr".
std::string titleOf(AdapterKind kind);

/// The kind that a file's tensors are of. Throws InputError, naming the kind, for one that Danlu does not have.
AdapterKind adapterKindIn(const TensorMap& stored, const fs::path& file);

}  // namespace danlu
