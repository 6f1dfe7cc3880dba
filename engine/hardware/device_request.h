#pragma once

#include "hardware/devices.h"

namespace danlu {

/// What a `parallel.devices` value asks for, before any machine is looked at.
struct DeviceRequest {
    /// Automatic is every GPU, or the CPU where there is none.
    enum class Kind : std::uint8_t { Automatic, Cpu, Numbered, Described };
    Kind kind = Kind::Automatic;
    std::int64_t cpuRanks = 1;
    std::optional<std::int64_t> cpuCapBytes;
    std::vector<std::int64_t> gpuNumbers;
    std::vector<RankDevice> described;
};

/// Throws InputError.
DeviceRequest parseDevices(std::string_view description);

}  // namespace danlu
