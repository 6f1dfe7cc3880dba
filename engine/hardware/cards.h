#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hardware/rates.h"

namespace danlu {

struct CardModel {
    std::string name;
    std::int64_t memoryBytes = 0;
    int computeCapability = 0;
    /// Dense, with fp32 sums: in bf16 from sm_80, in fp16 on sm_70 and sm_75, and in fp32 before.
    double flopsPerSecond = 0;
};

/// A card as people name it: "GTX1080Ti", "rtx 4090", "4090". A size at the end sets its memory: "A100-40GB".
std::optional<CardModel> findCardModel(std::string_view name);

/// The cards that can be planned for by name, the older architectures first.
std::vector<CardModel> knownCards();
/// The value of `parallel.devices` for so many of that card: "2xRTX-4090".
std::string describedDevices(const CardModel& card, int count);

/// For a card as the driver names it, such as "NVIDIA A100-SXM4-80GB"; a low guess for one that is not in the table.
double cardFlopsPerSecond(std::string_view driverName, int computeCapability);

/// What such a card usually reaches, by its architecture and its line of products. Without the host's rates.
Rates guessCardRates(std::string_view driverName, int computeCapability);

/// The card that stands for one of which only the memory is known.
CardModel typicalCard(std::int64_t memoryBytes);

}  // namespace danlu
