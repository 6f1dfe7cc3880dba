#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hardware/machine.h"
#include "hardware/rates.h"

namespace danlu {

/// What one rank runs on.
struct RankDevice {
    enum class Kind : std::uint8_t {
        Cpu,
        Gpu,
        /// Hardware that the user only described. It can be planned for, but not trained on.
        Described,
    };
    Kind kind = Kind::Cpu;
    std::string name;
    std::string uuid;  ///< Of a Kind::Gpu.
    /// The memory to plan for: what is free on a GPU, a CPU rank's cap, or else its share of the available RAM.
    std::int64_t budgetBytes = 0;
    bool capped = false;        ///< A CPU rank that runs out of memory at its budget, as a GPU would.
    int computeCapability = 0;  ///< 0 on the CPU.
    /// The peak rate of dense matrix products, in the type that this device would train in.
    double flopsPerSecond = 0;
    /// All of its memory, free or not.
    std::int64_t capacityBytes = 0;
    /// How `parallel.devices` names this card alone; empty on the CPU.
    std::string selector;
    Rates rates;
    /// The ranks on its card, itself included. Each has an equal share of the memory and of the rates.
    int sharers = 1;
    /// What CUDA and NCCL were found to take of the budget, without a sequence split and with one.
    std::optional<std::int64_t> overheadBytes;
    std::optional<std::int64_t> splitOverheadBytes;
};

/// One rank's part of a card's own rates, if `sharers` ranks take turns on it.
Rates sharedRates(Rates rates, int sharers);

/// The ranks that a `parallel.devices` value asks for. Throws InputError.
std::vector<RankDevice> selectDevices(std::string_view description, const Machine& machine);

/// "128GiB", "512 MB". Every unit is a power of 1024, as in formatBytes. Throws InputError.
std::int64_t parseBytes(std::string_view size);

}  // namespace danlu
