#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/data_source.h"
#include "job/job_file.h"

// A job's settings as typed values. translations/messages/settings.toml says what each one means.

namespace danlu {

struct ModelSource {
    fs::path path;
    /// By component: "vae".
    std::map<std::string, fs::path> components;
    /// Empty to tell it from the files.
    std::string variant;
    /// The name of a TrainablePart. Without one, the family's first is trained.
    std::optional<std::string> part;
    /// Whether a file whose name says "high" or "low" is refused as the other expert.
    bool checksExpertNames = true;

    static ModelSource from(const JobFile& file);
};

enum class AdapterKind : std::uint8_t { Lora, Lokr, Dora };

/// How the frozen matrices under an adapter are stored.
enum class BaseFormat : std::uint8_t { Dense, Fp8Rows, Int8Rows, Nf4Blocks, GgufBlocks };

/// What the products with those matrices are computed in: the compute type, or the base's own 8 bits.
enum class Products : std::uint8_t { Same, EightBit };

inline bool allowsEightBitProducts(BaseFormat format) {
    return format == BaseFormat::Fp8Rows || format == BaseFormat::Int8Rows;
}

enum class OptimizerKind : std::uint8_t { AdamW, Prodigy };

/// How an optimizer's moments are stored.
enum class StateFormat : std::uint8_t { Fp32, Int8 };

struct AdapterSettings {
    AdapterKind kind = AdapterKind::Lora;
    int rank = 0;
    double alpha = 0;
    /// Empty for all.
    std::vector<std::string> targets;
    fs::path initial;
    /// The most blocks that a LoKr cuts each side of a matrix into. With 0, as many as a block is wide.
    int factor = 0;

    /// At this rank, the highest, a LoKr's blocks are whole matrices however large they are.
    static constexpr int kWholeRank = 1024;

    [[nodiscard]] double scale() const { return alpha / rank; }
};

struct OptimizerSettings {
    double weightDecay = 0;
    double maxGradNorm = 0;
    double emaDecay = 0;
    OptimizerKind kind = OptimizerKind::AdamW;
    StateFormat stateFormat = StateFormat::Fp32;
};

/// As `train.method` names it.
std::string nameOf(AdapterKind kind);
/// As `train.base_precision` names it.
std::string nameOf(BaseFormat format);
/// As `train.products` names it.
std::string nameOf(Products products);
/// As `train.optimizer` names its kind and format.
std::string nameOf(const OptimizerSettings& settings);

struct RateSettings {
    double peak = 0;
    std::string schedule = "constant";
    int warmupSteps = 0;
};

struct DrawSettings {
    int batch = 1;
    double captionDropout = 0;
    bool logitNormal = false;
    /// Empty if it follows each picture's size. Other samples then get none.
    std::optional<double> shift = 1;
    double lowestSigma = 0;
    double highestSigma = 1;
    /// How likely each way of holding frames is: "mask_image_head".
    std::map<std::string, double> maskRatios;
    /// The weight of matching the base model's prediction for each caption without its trigger word; 0 for none.
    double preservation = 0;
    /// The weight of matching it in what masks leave out.
    double maskPreservation = 0;
    /// The scale of the guidance loss; 1 for the plain one.
    double guidance = 1;
    double soundWeight = 1;
};

struct RoutingSettings {
    /// The share of the tokens that skip the later blocks in training.
    double skipping = 0;
    /// The first blocks, which see all tokens. Absent if it follows the number of blocks.
    std::optional<int> margin;
};

/// What is absent is left to the planner.
struct ParallelSettings {
    std::string devices;
    std::optional<std::string> hostMemory;
    std::optional<int> stage;
    /// Null, a mode, or blocks by mode.
    Json checkpointing;
    std::optional<std::vector<std::string>> offload;
    std::optional<int> sequence;
    std::optional<int> microBatch;
    std::optional<std::string> transport;
    std::optional<std::string> replay;
};

struct ExportSettings {
    enum class Source : std::uint8_t { Last, Best, Average };

    Source source = Source::Last;
    /// How many of the best checkpoints are kept, and make up the average.
    int best = 1;
    /// A text model's LoRA is added into its weights.
    bool merges = false;
    /// The one recording that a voice's export may hold; empty for none.
    fs::path reference;

    static ExportSettings from(const JobFile& file);
};

struct Job {
    fs::path output;
    std::uint64_t seed = 0;
    std::vector<DataSource> data;
    /// Absent for a full finetune.
    std::optional<AdapterSettings> adapter;
    std::optional<int> steps;
    int epochs = 0;
    RateSettings rate;
    OptimizerSettings optimizer;
    DrawSettings draws;
    RoutingSettings routing;
    /// JobSetup settles it. While planning, an empty path stands for the model's own before it is downloaded.
    std::optional<fs::path> helperLora;
    std::string precision;
    /// Absent if it is left to the planner.
    std::optional<BaseFormat> baseFormat;
    std::optional<Products> products;
    int saveEvery = 0;
    int keepCheckpoints = 0;
    int validationSamples = 0;
    /// Of the items, where `validationSamples` is 0.
    double validationShare = 0;
    int validateEvery = 0;
    /// If set, validation, a checkpoint and previews also follow every so many epochs.
    int validateEveryEpochs = 0;
    ParallelSettings parallel;
    int previewEvery = 0;
    /// The other keys of [preview] depend on the medium, and its generator reads them.
    std::vector<std::string> previewPrompts;
    ExportSettings exporting;

    /// Takes a file that has been through fillDefaults. Throws InputError.
    static Job from(const JobFile& file);
};

/// Sets each absent key from the model family's defaults, from the setting's own, or from the key that it follows.
/// Throws InputError if the file sets a key of another medium.
void fillDefaults(JobFile& file, Json familyDefaults, Medium medium);

}  // namespace danlu
