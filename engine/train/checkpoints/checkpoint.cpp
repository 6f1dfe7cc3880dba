#include "train/checkpoints/checkpoint.h"

#include "job/safekeeping.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

/// A record has this key only if its update rule keeps such numbers.
constexpr const char* kRuleScalars = "rule_scalars";

std::string storedName(const std::string& kind, const std::string& parameter) {
    return kind + "." + parameter;
}

ValueSource valuesOf(const std::shared_ptr<const TensorSource>& state, const std::string& kind) {
    return [state, kind](const std::string& name) {
        // An average that was switched on since the checkpoint starts from the weights.
        const std::string stored = storedName(kind, name);
        const bool isNewAverage = kind == MovingAverage::kName && !state->contains(stored);
        return state->tensor(isNewAverage ? storedName(kMasterWeights, name) : stored);
    };
}

/// The record's own checksum covers all of its other keys.
std::string checksumOfRecord(Json record) {
    record.erase("checksum");
    return checksumOf(toLine(record));
}

}  // namespace

Checkpoint::Checkpoint(fs::path folder) : m_folder(std::move(folder)), m_record(readJsonFile(m_folder.record())) {
    const Json version = m_record.value("version", Json());
    if (version.is_number() && version > kCheckpointVersion) {
        throw InputError("format_too_new", {{"path", m_folder.root().string()}, {"version", version}});
    }
    if (m_record.value("checksum", Json()) != checksumOfRecord(m_record)) {
        throw InputError("json_damaged", {{"path", m_folder.record().string()}});
    }
}

bool Checkpoint::isIntact() const {
    // Only the state is needed to resume; users take the LoRA beside it away, or edit it.
    const fs::path state = m_folder.state();
    return fs::exists(state) && m_record.at("files").at(state.filename().string()) == checksumOfFile(state);
}

bool Checkpoint::hasState() const {
    return nameIsTaken(m_folder.state());
}

std::vector<fs::path> Checkpoint::loraFiles() const {
    std::vector<fs::path> files;
    for (const auto& entry : m_record.at("files").items()) {
        if (entry.key() != m_folder.state().filename()) files.push_back(folder() / fs::path(entry.key()).filename());
    }
    return files;
}

bool Checkpoint::hasIntactLora() const {
    const std::vector<fs::path> files = loraFiles();
    return !files.empty() && std::ranges::all_of(files, [&](const fs::path& file) {
        return m_record.at("files").value(file.filename().string(), Json()) == contentsChecksum(file);
    });
}

TensorMap Checkpoint::weights() const {
    return under(loadSafetensors(m_folder.state()), storedName(kMasterWeights, ""));
}

void Checkpoint::restore(Trainer& trainer, const Rank& rank) const {
    const std::shared_ptr<const TensorSource> state = openSafetensors(m_folder.state());
    for (StateShard& shard : trainer.optimizer().state().shards()) {
        shard.updates = m_record.at("updates").at(shard.segment->entries.front().parameter.name);
        for (const auto& entry : shard.state) {
            rank.onHost([&] {
                const Tensor values = entry.second.load();
                shard.segment->fill(values, shard.offset, valuesOf(state, entry.first));
                entry.second.store(values);
            });
        }
        rank.setActivity(folder().string());
    }
    // Only fp16 scales its loss, and the precision may have been changed since.
    const Json& scale = m_record.at("loss_scale");
    const bool wasScaled = scale.at("value") != 1 || scale.at("steps_since_overflow") > 0;
    if (trainer.lossScale().value > 1 && wasScaled) {
        trainer.lossScale() = {scale.at("value"), scale.at("steps_since_overflow")};
    }
    trainer.optimizer().rule().restoreScalars(m_record.value(kRuleScalars, Json()));
    trainer.optimizer().state().publishAll();
}

ValueSource finalWeights(const fs::path& folder) {
    return valuesOf(openSafetensors(CheckpointFolder(folder).state()), MovingAverage::kName);
}

std::unique_ptr<SafetensorsWriter> handOverTrainingState(const fs::path& folder, Trainer& trainer, const Rank& rank) {
    ShardedState& state = trainer.optimizer().state();
    std::unique_ptr<SafetensorsWriter> writer;
    if (rank.index() == 0) {
        std::vector<TensorHeader> headers;
        for (const StateShard& shard : state.shards()) {
            for (const auto& [kind, buffer] : shard.state) {
                for (const auto& [parameter, offset] : shard.segment->entries) {
                    headers.push_back({storedName(kind, parameter.name), parameter.shape, at::kFloat});
                }
            }
        }
        writer = std::make_unique<SafetensorsWriter>(CheckpointFolder(folder).state(), std::move(headers));
    }
    for (const StateShard& shard : state.shards()) {
        for (const auto& entry : shard.state) {
            const Tensor whole = state.gather(shard, entry.first);
            if (!writer) continue;
            rank.onHost([&] {
                const Tensor values = whole.to(at::kCPU);
                if (!values.isfinite().all().item<bool>()) throw Error("weights_not_finite");
                TensorMap views;
                shard.segment->addViews(values, views);
                for (const auto& [name, view] : views) writer->write(storedName(entry.first, name), view);
            });
        }
    }
    return writer;
}

void tryWritingState(const fs::path& file, Trainer& trainer, const Rank& rank) {
    const ShardedState& state = trainer.optimizer().state();
    for (const auto& entry : state.largestShard().state) {
        const Tensor whole = state.gather(state.largestShard(), entry.first);
        if (rank.index() != 0 || entry.first != kMasterWeights) continue;
        const PartialFolder scratch(file);
        rank.onHost(
            [&] { saveSafetensors(CheckpointFolder(scratch.path()).state(), {{entry.first, whole.to(at::kCPU)}}); });
    }
}

Json checkpointRecord(int step, Trainer& trainer, const Json& notes) {
    const auto [scale, stepsSinceOverflow] = trainer.lossScale();
    Json record{{"version", kCheckpointVersion},
                {"step", step},
                {"notes", notes},
                {"loss_scale", {{"value", scale}, {"steps_since_overflow", stepsSinceOverflow}}}};
    for (const StateShard& shard : trainer.optimizer().state().shards()) {
        for (const Segment::Entry& entry : shard.segment->entries)
            record["updates"][entry.parameter.name] = shard.updates;
    }
    if (const Json scalars = trainer.optimizer().rule().scalars(); !scalars.is_null()) record[kRuleScalars] = scalars;
    return record;
}

void sealCheckpoint(const fs::path& folder, Json record) {
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
        record["files"][file.path().filename().string()] = checksumOfFile(file.path());
    }
    record["checksum"] = checksumOfRecord(record);
    writeFileAtomically(CheckpointFolder(folder).record(), toLine(record));
}

}  // namespace danlu
