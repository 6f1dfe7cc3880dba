#pragma once

#include <QString>
#include <string>

namespace danlu {

/// Where work runs.
struct Placement {
    /// A value of `parallel.devices`.
    std::string devices;
    /// The id of a listed machine; empty for this computer.
    QString machine;
};

}  // namespace danlu
