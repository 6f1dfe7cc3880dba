#pragma once

#include "hardware/devices.h"

namespace danlu {

/// What a `parallel.devices` value asks for, before any machine is looked at.
struct DeviceRequest {
    /// Automatic is every GPU, or the CPU where there is none.
    enum class Kind : std::uint8_t { Automatic, Cpu, Numbered, Described };
    Kind kind = Kind::Automatic;
    /// For each CPU rank, its cap if it has one.
    std::vector<std::optional<std::int64_t>> cpuCaps;
    std::vector<std::int64_t> gpuNumbers;
    std::vector<RankDevice> described;
};

/// Throws InputError.
DeviceRequest parseDevices(std::string_view description);

}  // namespace danlu
