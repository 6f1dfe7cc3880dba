#include "hardware/cards.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "base/words.h"

namespace danlu {
namespace {

using Tokens = std::vector<std::string>;

/// The shares of its nominal rate that a line of cards reaches, and what its buses carry. These are guesses.
struct Line {
    Rates::Arithmetic half;
    Rates::Arithmetic fp32;
    double busGigabytes;
    double linkGigabytes;
};

constexpr Line kPascal{{0.7, 0.2}, {0.7, 0.2}, 10, 6};
constexpr Line kVolta{{0.6, 0.2}, {0.11, 0.05}, 10, 8};
/// Their nominal rate with fp32 sums is half of what the chip can do, so they come close to it.
constexpr Line kGeForce{{0.9, 0.8}, {0.3, 0.15}, 16, 8};
constexpr Line kWorkstation{{0.6, 0.45}, {0.15, 0.08}, 20, 12};
constexpr Line kA100{{0.75, 0.55}, {0.055, 0.06}, 20, 150};
constexpr Line kHopper{{0.65, 0.35}, {0.05, 0.035}, 40, 200};
constexpr Line kHopperPcie{kHopper.half, kHopper.fp32, 40, 20};
constexpr Line kH20{{0.9, 0.6}, {0.2, 0.1}, 40, 200};

struct Row {
    std::string_view name;
    double gibibytes;  ///< Less than the box says where error correction takes a part.
    int computeCapability;
    double teraflops;
    double memoryGigabytes;  ///< A second.
    Line line;
};

// The rates are nominal peaks, rounded. They only feed estimates of time.
constexpr auto kCards = std::to_array<Row>({
    {"GTX 1070", 8, 61, 6.5, 256, kPascal},
    {"GTX 1080", 8, 61, 8.9, 320, kPascal},
    {"GTX 1080 Ti", 11, 61, 11, 484, kPascal},
    {"Tesla P40", 22.5, 61, 12, 346, kPascal},
    {"Tesla P100", 16, 60, 9.3, 732, kPascal},
    {"Tesla V100", 16, 70, 112, 900, kVolta},
    {"Tesla T4", 15, 75, 65, 320, kVolta},
    {"RTX 2080 Ti", 11, 75, 54, 616, kVolta},
    {"Titan RTX", 24, 75, 130, 672, kVolta},
    {"RTX 3060", 12, 86, 25, 360, kGeForce},
    {"RTX 3070", 8, 86, 41, 448, kGeForce},
    {"RTX 3080", 10, 86, 60, 760, kGeForce},
    {"RTX 3080 Ti", 12, 86, 68, 912, kGeForce},
    {"RTX 3090", 24, 86, 71, 936, kGeForce},
    {"RTX 3090 Ti", 24, 86, 80, 1008, kGeForce},
    {"RTX A4000", 16, 86, 77, 448, kWorkstation},
    {"RTX A5000", 24, 86, 111, 768, kWorkstation},
    {"RTX A6000", 48, 86, 155, 768, kWorkstation},
    {"A10", 22.5, 86, 125, 600, kWorkstation},
    {"A40", 45, 86, 150, 696, kWorkstation},
    {"A100", 80, 80, 312, 1935, kA100},
    {"A800", 80, 80, 312, 1935, kA100},
    {"RTX 4060 Ti", 8, 89, 44, 288, kGeForce},
    {"RTX 4070", 12, 89, 58, 504, kGeForce},
    {"RTX 4070 Ti", 12, 89, 80, 504, kGeForce},
    {"RTX 4070 Ti Super", 16, 89, 88, 672, kGeForce},
    {"RTX 4080", 16, 89, 97, 717, kGeForce},
    {"RTX 4090", 24, 89, 165, 1008, kGeForce},
    {"RTX 4090 D", 24, 89, 147, 1008, kGeForce},
    {"RTX 6000 Ada", 48, 89, 364, 960, kWorkstation},
    {"L4", 22.5, 89, 121, 300, kWorkstation},
    {"L20", 45, 89, 119, 864, kGeForce},
    {"L40", 45, 89, 181, 864, kWorkstation},
    {"L40S", 45, 89, 362, 864, kWorkstation},
    {"H20", 95, 90, 148, 4000, kH20},
    {"H100", 79.5, 90, 989, 3350, kHopper},
    {"H100 PCIe", 79.5, 90, 756, 2000, kHopperPcie},
    {"H800", 79.5, 90, 989, 3350, kHopper},
    {"H200", 140, 90, 989, 4800, kHopper},
    {"B200", 179, 100, 2250, 8000, kHopper},
    {"RTX 5060 Ti", 16, 120, 47, 448, kGeForce},
    {"RTX 5070", 12, 120, 62, 672, kGeForce},
    {"RTX 5070 Ti", 16, 120, 88, 896, kGeForce},
    {"RTX 5080", 16, 120, 113, 960, kGeForce},
    {"RTX 5090", 32, 120, 210, 1792, kGeForce},
    {"RTX PRO 6000", 95.5, 120, 500, 1792, kWorkstation},
});

constexpr std::int64_t kGibibyte = std::int64_t{1} << 30;
constexpr std::int64_t kMostGibibytes = 1024;

/// Runs of letters and of digits, without the brands that people leave out: "GTX1080Ti" is {"1080", "ti"}.
Tokens tokensOf(std::string_view name) {
    constexpr std::string_view kDigits = "0123456789";
    constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
    constexpr std::array<std::string_view, 5> kBrands{"nvidia", "geforce", "tesla", "gtx", "rtx"};
    const std::string lower = words::lowerCase(name);
    Tokens tokens;
    for (std::string_view rest = lower; !rest.empty();) {
        const auto* brand =
            std::ranges::find_if(kBrands, [&](std::string_view each) { return rest.starts_with(each); });
        if (brand != kBrands.end()) {
            rest.remove_prefix(brand->size());
            continue;
        }
        const std::string_view run =
            rest.substr(0, std::max(rest.find_first_not_of(kDigits), rest.find_first_not_of(kLetters)));
        if (!run.empty()) tokens.emplace_back(run);
        rest.remove_prefix(std::max<std::size_t>(run.size(), 1));
    }
    return tokens;
}

struct Match {
    const Row* row = nullptr;
    Tokens rest;
};

/// The longest name in the table that `name` starts with.
Match longestMatch(std::string_view name) {
    const Tokens tokens = tokensOf(name);
    Match best{.rest = tokens};
    for (const Row& row : kCards) {
        const Tokens known = tokensOf(row.name);
        const auto [knownEnd, restStart] = std::ranges::mismatch(known, tokens);
        if (knownEnd == known.end() && tokens.end() - restStart < std::ssize(best.rest)) {
            best = {&row, {restStart, tokens.end()}};
        }
    }
    return best;
}

/// A card that is not in the table gets low figures.
Row rowOf(std::string_view driverName, int computeCapability) {
    const auto [row, rest] = longestMatch(driverName);
    // Laptop chips borrow the names of much faster cards.
    if (row != nullptr && row->computeCapability == computeCapability && std::ranges::count(rest, "laptop") == 0) {
        return *row;
    }
    if (computeCapability >= 80) return {{}, 0, computeCapability, 40, 400, kGeForce};
    if (computeCapability >= 70) return {{}, 0, computeCapability, 20, 300, kVolta};
    return {{}, 0, computeCapability, 5, 200, kPascal};
}

}  // namespace

std::optional<CardModel> findCardModel(std::string_view name) {
    const auto [row, rest] = longestMatch(name);
    if (row == nullptr) return std::nullopt;
    CardModel model{std::string(row->name), static_cast<std::int64_t>(row->gibibytes * kGibibyte),
                    row->computeCapability, row->teraflops * 1e12};
    if (rest.empty()) return model;

    const std::int64_t gibibytes = words::integer(rest.front()).value_or(0);
    const bool isSize = rest.size() == 2 && (rest[1] == "g" || rest[1] == "gb" || rest[1] == "gib");
    if (!isSize || gibibytes < 1 || gibibytes > kMostGibibytes) return std::nullopt;
    model.memoryBytes = gibibytes * kGibibyte;
    return model;
}

std::vector<CardModel> knownCards() {
    std::vector<CardModel> cards;
    cards.reserve(kCards.size());
    for (const Row& row : kCards) cards.push_back(findCardModel(row.name).value());
    return cards;
}

std::string describedDevices(const CardModel& card, int count) {
    std::string name = card.name;
    // Words stay apart, as in "4070-Ti-Super".
    std::ranges::replace(name, ' ', '-');
    return std::to_string(count) + "x" + name;
}

double cardFlopsPerSecond(std::string_view driverName, int computeCapability) {
    return rowOf(driverName, computeCapability).teraflops * 1e12;
}

Rates guessCardRates(std::string_view driverName, int computeCapability) {
    constexpr double kShareOfBandwidth = 0.8;
    const Row row = rowOf(driverName, computeCapability);
    const auto reached = [&](const Rates::Arithmetic& shares) {
        return Rates::Arithmetic{shares.products * row.teraflops * 1e12, shares.attention * row.teraflops * 1e12};
    };
    return {.half = reached(row.line.half),
            .fp32 = reached(row.line.fp32),
            .memory = kShareOfBandwidth * row.memoryGigabytes * 1e9,
            .upload = row.line.busGigabytes * 1e9,
            .download = row.line.busGigabytes * 1e9,
            .link = row.line.linkGigabytes * 1e9};
}

CardModel typicalCard(std::int64_t memoryBytes) {
    const std::int64_t gibibytes = memoryBytes / kGibibyte;
    const char* name = gibibytes < 20   ? "RTX 4070"
                       : gibibytes < 40 ? "RTX 4090"
                       : gibibytes < 64 ? "RTX A6000"
                                        : "A100";
    CardModel model = findCardModel(name).value();
    model.memoryBytes = memoryBytes;
    return model;
}

}  // namespace danlu
