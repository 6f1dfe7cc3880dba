#include "hardware/devices.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/words.h"
#include "hardware/cards.h"
#include "hardware/device_request.h"

namespace danlu {
namespace {

using Ranks = std::vector<RankDevice>;

constexpr std::int64_t kMostRanks = 64;
constexpr double kFlopsPerCore = 4e10;
constexpr double kBytesPerCore = 8e9;
/// AdamW in RAM is bound by the cores or by the RAM's speed. Hardware that is only described has enough cores.
constexpr double kUpdatesPerCore = 0.8e9;
constexpr double kUpdates8BitPerCore = 0.5e9;
constexpr double kUpdatesPerMachine = 1.8e9;
constexpr int kDescribedCores = 16;

std::optional<std::int64_t> tryParseBytes(std::string_view size) {
    const std::string text = words::lowerCase(words::trimmed(size));
    const std::string_view whole = text;
    double amount = 0;
    const auto [end, error] = std::from_chars(whole.begin(), whole.end(), amount, std::chars_format::fixed);
    const std::string_view unit = words::trimmed({end, whole.end()});
    if (error != std::errc() || unit.empty()) return std::nullopt;
    const std::size_t power = std::string_view("bkmgt").find(unit.front());
    const std::string_view ending = unit.substr(1);
    if (power == std::string_view::npos) return std::nullopt;
    if (!ending.empty() && (power == 0 || (ending != "b" && ending != "ib"))) return std::nullopt;
    const double bytes = std::ldexp(amount, static_cast<int>(10 * power));
    return bytes >= 1 && bytes < 1e18 ? std::optional(static_cast<std::int64_t>(bytes)) : std::nullopt;
}

/// In lower case, with the signs that a Chinese keyboard types replaced by their ASCII forms.
std::string normalised(std::string_view description) {
    std::string text = words::lowerCase(words::trimmed(description));
    using Replacement = std::pair<std::string_view, std::string_view>;
    for (const auto& [from, to] : {Replacement{"，", ","}, {"：", ":"}, {"×", "x"}, {"*", "x"}}) {
        for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos;) text.replace(at, from.size(), to);
    }
    return text;
}

/// "4x24GiB" is four of "24GiB"; "4" is four of nothing; "24GiB" has no count.
struct Group {
    std::optional<std::int64_t> count;
    std::string what;
};

Group parseGroup(std::string_view text) {
    const std::size_t times = text.find('x');
    const std::optional<std::int64_t> count = words::integer(text.substr(0, times));
    if (!count) return {.what = std::string(text)};
    return {count, times == std::string_view::npos ? "" : std::string(words::trimmed(text.substr(times + 1)))};
}

template <class Element>
void append(std::vector<Element>& ranks, std::int64_t count, const Element& each) {
    if (count < 1 || count > kMostRanks - std::ssize(ranks)) throw InputError("devices_count", {{"most", kMostRanks}});
    ranks.insert(ranks.end(), count, each);
}

/// Takes "4", "2x256mib" or "1x256mib,1x128mib". Empty for anything else.
std::vector<std::optional<std::int64_t>> parseCpuCaps(const std::string& groups) {
    std::vector<std::optional<std::int64_t>> caps;
    const std::vector<std::string> entries = words::split(groups, ',');
    for (const std::string& entry : entries) {
        const auto [count, cap] = parseGroup(entry);
        if (cap.empty() && (!count || entries.size() > 1)) return {};
        append(caps, count.value_or(1), cap.empty() ? std::nullopt : std::optional(parseBytes(cap)));
    }
    return caps;
}

Ranks cpuRanks(const std::vector<std::optional<std::int64_t>>& caps, const Machine& machine) {
    const std::int64_t count = std::ssize(caps);
    Ranks ranks;
    for (const std::optional<std::int64_t>& cap : caps) {
        RankDevice& rank = ranks.emplace_back(RankDevice{.name = "CPU", .capped = cap.has_value()});
        rank.budgetBytes = cap.value_or(machine.availableRamBytes / count);
        rank.capacityBytes = rank.budgetBytes;
        rank.flopsPerSecond = kFlopsPerCore * machine.cores / static_cast<double>(count);
        const Rates::Arithmetic reached{rank.flopsPerSecond / 2, rank.flopsPerSecond / 2};
        const double bytes = kBytesPerCore * machine.cores / static_cast<double>(count);
        rank.rates = {reached, reached, 2 * bytes, bytes, bytes, kBytesPerCore};
    }
    return ranks;
}

RankDevice gpuRank(const Gpu& gpu) {
    return {.kind = RankDevice::Kind::Gpu,
            .name = gpu.name,
            .uuid = gpu.uuid,
            .budgetBytes = gpu.freeBytes,
            .computeCapability = gpu.computeCapability,
            .flopsPerSecond = cardFlopsPerSecond(gpu.name, gpu.computeCapability),
            .capacityBytes = gpu.totalBytes,
            .selector = std::to_string(gpu.index),
            .rates = guessCardRates(gpu.name, gpu.computeCapability)};
}

RankDevice shareOf(RankDevice card, int sharers) {
    card.sharers = sharers;
    card.budgetBytes /= sharers;
    card.capacityBytes /= sharers;
    card.flopsPerSecond /= sharers;
    card.rates = sharedRates(card.rates, sharers);
    return card;
}

void refuseUnusableGpus(const Machine& machine) {
    if (machine.gpuProblem) throw InputError("gpu_unusable", {{"problem", *machine.gpuProblem}});
}

Ranks automaticRanks(const Machine& machine) {
    Ranks ranks;
    for (const Gpu& gpu : machine.gpus) ranks.push_back(gpuRank(gpu));
    if (!ranks.empty()) return ranks;
    refuseUnusableGpus(machine);
    return cpuRanks(std::vector<std::optional<std::int64_t>>(std::min(machine.cores, 2)), machine);
}

Ranks numberedGpus(const std::vector<std::int64_t>& numbers, const Machine& machine) {
    Ranks ranks;
    for (const std::int64_t number : numbers) {
        const auto gpu = std::ranges::find(machine.gpus, number, &Gpu::index);
        if (gpu == machine.gpus.end()) {
            refuseUnusableGpus(machine);
            if (machine.gpus.empty()) throw InputError("gpu_none");
            Json present = Json::array();
            for (const Gpu& other : machine.gpus) present.push_back(other.index);
            throw InputError("gpu_absent", {{"number", number}, {"present", present}});
        }
        append(ranks, 1, shareOf(gpuRank(*gpu), static_cast<int>(std::ranges::count(numbers, number))));
    }
    return ranks;
}

std::optional<RankDevice> describedRank(const std::string& what) {
    std::optional<CardModel> model = findCardModel(what);
    const std::optional<std::int64_t> bytes = model ? std::nullopt : tryParseBytes(what);
    if (bytes) model = typicalCard(*bytes);
    if (!model) return std::nullopt;
    return RankDevice{.kind = RankDevice::Kind::Described,
                      .name = bytes ? formatBytes(*bytes) + " GPU" : model->name,
                      .budgetBytes = model->memoryBytes,
                      .computeCapability = model->computeCapability,
                      .flopsPerSecond = model->flopsPerSecond,
                      .capacityBytes = model->memoryBytes,
                      .selector = "1x" + what,
                      .rates = guessCardRates(model->name, model->computeCapability)};
}

Ranks ranksFor(const DeviceRequest& request, const Machine& machine) {
    switch (request.kind) {
        case DeviceRequest::Kind::Cpu:
            return cpuRanks(request.cpuCaps, machine);
        case DeviceRequest::Kind::Numbered:
            return numberedGpus(request.gpuNumbers, machine);
        case DeviceRequest::Kind::Described:
            return request.described;
        case DeviceRequest::Kind::Automatic:
            break;
    }
    return automaticRanks(machine);
}

}  // namespace

DeviceRequest parseDevices(std::string_view description) {
    using enum DeviceRequest::Kind;
    const auto invalid = [&] { return InputError("devices_invalid", {{"value", description}}); };
    const std::string text = normalised(description);
    if (text == "auto") return {Automatic};
    if (text == "cpu") return {.kind = Cpu, .cpuCaps = {std::nullopt}};
    if (text.starts_with("cpu:")) {
        DeviceRequest request{.kind = Cpu, .cpuCaps = parseCpuCaps(text.substr(text.find(':') + 1))};
        if (request.cpuCaps.empty()) throw invalid();
        return request;
    }

    std::vector<std::int64_t> numbers;
    Ranks described;
    for (const std::string& entry : words::split(text, ',')) {
        if (const std::optional<std::int64_t> number = words::integer(entry)) {
            numbers.push_back(*number);
            continue;
        }
        const auto [count, what] = parseGroup(entry);
        const std::optional<RankDevice> rank = describedRank(what);
        if (!rank && count && !what.empty()) throw InputError("card_unknown", {{"name", what}});
        if (!rank) throw invalid();
        append(described, count.value_or(1), *rank);
    }
    if (!numbers.empty() && !described.empty()) throw invalid();
    return {.kind = numbers.empty() ? Described : Numbered, .gpuNumbers = numbers, .described = described};
}

Ranks selectDevices(std::string_view description, const Machine& machine) {
    Ranks ranks = ranksFor(parseDevices(description), machine);
    const double cores = ranks.front().kind == RankDevice::Kind::Described ? kDescribedCores : machine.cores;
    const auto count = static_cast<double>(ranks.size());
    for (RankDevice& rank : ranks) {
        rank.rates.hostUpdates = std::min(cores * kUpdatesPerCore, kUpdatesPerMachine) / count;
        rank.rates.hostUpdates8Bit = std::min(cores * kUpdates8BitPerCore, kUpdatesPerMachine) / count;
    }
    return ranks;
}

Rates sharedRates(Rates rates, int sharers) {
    for (double* rate : {&rates.half.products, &rates.half.attention, &rates.fp32.products, &rates.fp32.attention,
                         &rates.memory, &rates.upload, &rates.download, &rates.int8.products, &rates.int8.activations,
                         &rates.int8.weights, &rates.fp8.products, &rates.fp8.activations, &rates.fp8.weights}) {
        *rate /= sharers;
    }
    return rates;
}

std::int64_t parseBytes(std::string_view size) {
    if (const std::optional<std::int64_t> bytes = tryParseBytes(size)) return *bytes;
    throw InputError("size_invalid", {{"value", size}});
}

}  // namespace danlu
