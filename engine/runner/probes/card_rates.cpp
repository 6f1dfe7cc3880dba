#include "runner/probes/card_rates.h"

#include "base/installation.h"
#include "nn/attention/kernels.h"
#include "nn/device.h"
#include "nn/random.h"
#include "plan/report.h"
#include "runner/probes/eight_bit_rates.h"
#include "runner/probes/link_probe.h"
#include "train/optimizers/adamw.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

constexpr int kRatesVersion = 1;

/// Each rate under its name in the report and in the file.
std::map<std::string, double*> ratesByName(Rates& rates) {
    return {{"product_flops", &rates.half.products},
            {"attention_flops", &rates.half.attention},
            {"fp32_product_flops", &rates.fp32.products},
            {"fp32_attention_flops", &rates.fp32.attention},
            {"memory_bytes", &rates.memory},
            {"upload_bytes", &rates.upload},
            {"download_bytes", &rates.download},
            {"host_adamw_weights", &rates.hostUpdates},
            {"host_adamw8bit_weights", &rates.hostUpdates8Bit},
            {"int8_product_flops", &rates.int8.products},
            {"int8_activations", &rates.int8.activations},
            {"int8_weights", &rates.int8.weights},
            {"fp8_product_flops", &rates.fp8.products},
            {"fp8_activations", &rates.fp8.activations},
            {"fp8_weights", &rates.fp8.weights}};
}

/// A card draws less power on zeros, and then runs faster than it would in training.
Tensor busyTensor(const Shape& shape, at::ScalarType type, at::Device device) {
    constexpr std::int64_t kPeriod = 65521;
    const std::int64_t elements = c10::multiply_integers(shape);
    const Tensor period = Random(0).normal({kPeriod}).to(type).to(device);
    return period.repeat({elements / kPeriod + 1}).narrow(0, 0, elements).view(shape);
}

Rates::Arithmetic measureArithmetic(at::Device device, at::ScalarType type) {
    const bool isGpu = device.is_cuda();
    const std::int64_t side = isGpu ? 4096 : 384;
    const Tensor matrix = busyTensor({side, side}, type, device);
    Tensor product = at::empty_like(matrix);
    const double productSeconds = secondsFor(device, [&] { at::mm_out(product, matrix, matrix.t()); });

    const std::int64_t tokens = !isGpu ? 384 : type == at::kFloat ? 4096 : 8192;
    const Tensor x = busyTensor({1, tokens, isGpu ? 12 : 2, 128}, type, device).transpose(1, 2);
    const AttentionInputs inputs{x, x, x};
    const double attentionSeconds = secondsFor(device, [&] { attentionBackward(inputs, attentionForward(inputs), x); });
    // Backward has 2.5 times the operations of forward.
    return {2 * static_cast<double>(side * side * side) / productSeconds,
            3.5 * 4 * static_cast<double>(x.numel() * tokens) / attentionSeconds};
}

double measureCopies(const Rank& rank, const Tensor& to, const Tensor& from) {
    return static_cast<double>(to.nbytes()) / secondsFor(rank.device, [&] { to.copy_(from, /*non_blocking=*/true); });
}

double measureHostUpdates(const Rank& rank, StateFormat format) {
    const bool isInt8 = format == StateFormat::Int8;
    using enum StateBuffer::Format;
    // More than a processor's cache holds.
    const std::int64_t elements = std::int64_t{rank.device.is_cuda() ? 16 : 2} << 20;
    const StateBuffer mean(rank, elements, isInt8 ? Signed8 : Fp32, /*offloaded=*/true);
    const StateBuffer variance(rank, elements, isInt8 ? Positive8 : Fp32, /*offloaded=*/true);
    const AdamWOperands operands{at::ones({elements}), at::ones({elements}), &mean, &variance};
    rank.meetAll("rate of AdamW");
    return static_cast<double>(elements) / secondsFor(at::kCPU, [&] { applyAdamW({operands}, 1e-6, 0, 1); });
}

Rates measureRank(const Rank& rank, at::ScalarType halfType) {
    Rates rates;
    const std::int64_t bytes = std::int64_t{rank.device.is_cuda() ? 128 : 8} << 20;
    Tensor onDevice;
    Tensor inRam;
    if (rank.leadsDevice) {
        rates.half = measureArithmetic(rank.device, halfType);
        rates.fp32 = measureArithmetic(rank.device, at::kFloat);
        const at::ScalarType usualType = rank.device.is_cuda() ? halfType : at::kFloat;
        rates.int8 = measureEightBitRates(rank.device, at::kChar, usualType);
        rates.fp8 = measureEightBitRates(rank.device, at::kFloat8_e4m3fn, usualType);
        onDevice = rank.allocate(bytes, at::kByte).zero_();
        inRam = rank.allocate(bytes, at::kByte, /*offloaded=*/true).zero_();
        rates.memory = 2 * measureCopies(rank, at::empty_like(onDevice), onDevice);
    }
    // Cards may share a bus, and all ranks share the RAM, so they are timed together.
    rank.meetAll("rate of uploads");
    if (rank.leadsDevice) rates.upload = measureCopies(rank, onDevice, inRam);
    rank.meetAll("rate of downloads");
    if (rank.leadsDevice) rates.download = measureCopies(rank, inRam, onDevice);
    rates.hostUpdates = measureHostUpdates(rank, StateFormat::Fp32);
    rates.hostUpdates8Bit = measureHostUpdates(rank, StateFormat::Int8);
    return rates;
}

/// Empty for hardware that is only described, or that belongs to another process.
fs::path ratesFileOf(const RankDevice& device) {
    // A CPU rank's nominal rate stands for its share of the cores.
    const bool isCpu = device.kind == RankDevice::Kind::Cpu;
    const std::string name = isCpu ? c10::str("CPU ", device.flopsPerSecond) : device.uuid;
    return name.empty() ? fs::path() : cacheFolder() / "rates" / (checksumOf(name) + ".json");
}

/// Null if there are none.
Json storedRates(const RankDevice& device, const Json& otherMachine) try {
    if (otherMachine.is_null()) return ratesFileOf(device).empty() ? Json() : readJsonFile(ratesFileOf(device));
    for (const Json& gpu : otherMachine.at("gpus")) {
        if (!device.uuid.empty() && gpu.at("uuid") == device.uuid) return gpu.value("rates", Json());
    }
    return {};
} catch (const InputError&) {
    return {};
}

std::optional<Rates> rememberedRates(const RankDevice& device, const Json& otherMachine) {
    const Json stored = storedRates(device, otherMachine);
    if (!stored.is_object() || stored.value("version", Json()) != kRatesVersion) return std::nullopt;
    Rates rates;
    for (const auto& [name, rate] : ratesByName(rates)) {
        const Json value = stored.value(name, Json());
        const bool mayLack = name.starts_with("int8") || name.starts_with("fp8");
        if (!value.is_number() || value < 0 || (value == 0 && !mayLack)) return std::nullopt;
        *rate = value;
    }
    return rates;
}

}  // namespace

Json measureRates(RankPool& pool) {
    std::vector<Rates> measured(pool.size());
    std::vector<at::Device> devices(pool.size(), at::kCPU);
    std::vector<at::ScalarType> types(pool.size());
    pool.run([&](Rank& rank) {
        const int local = rank.index() - pool.firstRank();
        const int capability = computeCapabilityOf(rank.device);
        devices[local] = rank.device;
        types[local] = capability == 0 || capability >= 80 ? at::kBFloat16 : at::kHalf;
        // A CPU rank's cap is for the job's tensors.
        rank.onHost([&] { measured[local] = measureRank(rank, types[local]); });
    });
    pool.releaseCaches();

    Json report = Json::array();
    for (int local = 0; local < pool.size(); ++local) {
        const bool hasOwn = measured[local].memory > 0;
        Rates rates = measured[hasOwn ? local : std::ranges::find(devices, devices[local]) - devices.begin()];
        for (const auto rate : {&Rates::hostUpdates, &Rates::hostUpdates8Bit}) {
            rates.*rate = 0;
            for (const Rates& each : measured) rates.*rate += each.*rate;
        }
        Json& entry = report.emplace_back(Json{{"half_type", precisionName({types[local]})}});
        for (const auto& [name, rate] : ratesByName(rates)) entry[name] = std::round(*rate);
    }
    return report;
}

void rememberRates(const std::vector<RankDevice>& devices, const Json& rates) {
    for (std::size_t rank = 0; rank < devices.size(); ++rank) {
        const fs::path file = ratesFileOf(devices[rank]);
        if (file.empty()) continue;
        Json stored = rates.at(rank);
        stored["version"] = kRatesVersion;
        makeFolder(file.parent_path());
        writeFileAtomically(file, toLine(stored));
    }
}

void addRememberedRates(Json& machineReport) {
    for (Json& gpu : machineReport.at("gpus")) {
        Json stored = storedRates({.kind = RankDevice::Kind::Gpu, .uuid = gpu.at("uuid")}, {});
        if (stored.is_object()) gpu["rates"] = std::move(stored);
    }
}

bool hasRememberedRates(const RankDevice& device) {
    return areAllMeasured({device}, {});
}

bool areAllMeasured(const std::vector<RankDevice>& devices, const Json& otherMachine) {
    return std::ranges::all_of(devices,
                               [&](const RankDevice& each) { return rememberedRates(each, otherMachine).has_value(); });
}

std::vector<RankDevice> withRememberedRates(std::vector<RankDevice> devices, const Json& otherMachine) {
    const std::optional<double> link = otherMachine.is_null() ? rememberedLinkSpeed(devices) : std::nullopt;
    for (RankDevice& device : devices) {
        const double guessedLink = device.rates.link;
        if (const std::optional<Rates> rates = rememberedRates(device, otherMachine)) {
            device.rates = sharedRates(*rates, device.sharers);
            device.rates.hostUpdates /= static_cast<double>(devices.size());
            device.rates.hostUpdates8Bit /= static_cast<double>(devices.size());
        }
        device.rates.link = link.value_or(guessedLink);
    }
    return devices;
}

}  // namespace danlu
