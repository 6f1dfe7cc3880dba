#pragma once

#include "adapters/adapter.h"

namespace danlu {

/// The scales that PEFT's settings give to the layers in an adapter file of this component. The function is empty if
/// the file has no such settings. Both throw InputError for settings that make no sense.
Adapter::ScaleOf peftScalesOf(const fs::path& file, const std::string& component);

}  // namespace danlu
