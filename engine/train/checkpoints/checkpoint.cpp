#include "train/checkpoints/checkpoint.h"

#include "job/safekeeping.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

std::string storedName(const std::string& kind, const std::string& parameter) {
    return kind + "." + parameter;
}

ValueSource valuesOf(const std::shared_ptr<const TensorSource>& state, const std::string& kind) {
    return [state, kind](const std::string& name) {
        // An average that was switched on since the checkpoint starts from the weights.
        const std::string stored = storedName(kind, name);
        return state->tensor(state->contains(stored) ? stored : storedName(Optimizer::kWeights, name));
    };
}

/// The record's own checksum covers all of its other keys.
std::string checksumOfRecord(Json record) {
    record.erase("checksum");
    return checksumOf(toLine(record));
}

}  // namespace

Checkpoint::Checkpoint(fs::path folder) : m_folder(std::move(folder)), m_record(readJsonFile(m_folder / kRecordFile)) {
    const Json version = m_record.value("version", Json());
    if (version.is_number() && version > kCheckpointVersion) {
        throw InputError("format_too_new", {{"path", m_folder.string()}, {"version", version}});
    }
    if (m_record.value("checksum", Json()) != checksumOfRecord(m_record)) {
        throw InputError("json_damaged", {{"path", (m_folder / kRecordFile).string()}});
    }
}

bool Checkpoint::isIntact() const {
    // Only the state is needed to resume; users take the LoRA beside it away, or edit it.
    const fs::path state = m_folder / kStateFile;
    return fs::exists(state) && m_record.at("files").at(kStateFile) == checksumOfFile(state);
}

bool Checkpoint::hasState() const {
    return nameIsTaken(m_folder / kStateFile);
}

std::vector<fs::path> Checkpoint::loraFiles() const {
    std::vector<fs::path> files;
    for (const auto& entry : m_record.at("files").items()) {
        if (entry.key() != kStateFile) files.push_back(m_folder / fs::path(entry.key()).filename());
    }
    return files;
}

bool Checkpoint::hasIntactLora() const {
    const std::vector<fs::path> files = loraFiles();
    return !files.empty() && std::ranges::all_of(files, [&](const fs::path& file) {
        return m_record.at("files").value(file.filename().string(), Json()) == contentsChecksum(file);
    });
}

void Checkpoint::restore(Trainer& trainer, const Rank& rank) const {
    const std::shared_ptr<const TensorSource> state = openSafetensors(m_folder / kStateFile);
    for (Optimizer::Part& part : trainer.optimizer().parts()) {
        part.updates = m_record.at("updates").at(part.segment->entries.front().parameter.name);
        for (const auto& entry : part.state) {
            rank.onHost([&] {
                const Tensor values = entry.second.load();
                part.segment->fill(values, part.offset, valuesOf(state, entry.first));
                entry.second.store(values);
            });
        }
        rank.setActivity(m_folder.string());
    }
    // Only fp16 scales its loss, and the precision may have been changed since.
    const Json& scale = m_record.at("loss_scale");
    const bool wasScaled = scale.at("value") != 1 || scale.at("steps_since_overflow") > 0;
    if (trainer.lossScale().value > 1 && wasScaled) {
        trainer.lossScale() = {scale.at("value"), scale.at("steps_since_overflow")};
    }
    trainer.optimizer().publishAll();
}

ValueSource finalWeights(const fs::path& folder) {
    return valuesOf(openSafetensors(folder / kStateFile), Optimizer::kAverage);
}

void writeTrainingState(const fs::path& folder, Trainer& trainer, const Rank& rank) {
    if (const auto writer = handOverTrainingState(folder, trainer, rank)) writer->commit();
}

std::unique_ptr<SafetensorsWriter> handOverTrainingState(const fs::path& folder, Trainer& trainer, const Rank& rank) {
    Optimizer& optimizer = trainer.optimizer();
    std::unique_ptr<SafetensorsWriter> writer;
    if (rank.index() == 0) {
        std::vector<TensorHeader> headers;
        for (const Optimizer::Part& part : optimizer.parts()) {
            for (const auto& [kind, buffer] : part.state) {
                for (const auto& [parameter, offset] : part.segment->entries) {
                    headers.push_back({storedName(kind, parameter.name), parameter.shape, at::kFloat});
                }
            }
        }
        writer = std::make_unique<SafetensorsWriter>(folder / kStateFile, std::move(headers));
    }
    for (const Optimizer::Part& part : optimizer.parts()) {
        for (const auto& entry : part.state) {
            const Tensor whole = optimizer.gather(part, entry.first);
            if (!writer) continue;
            rank.onHost([&] {
                const Tensor values = whole.to(at::kCPU);
                if (!values.isfinite().all().item<bool>()) throw Error("weights_not_finite");
                TensorMap views;
                part.segment->addViews(values, views);
                for (const auto& [name, view] : views) writer->write(storedName(entry.first, name), view);
            });
        }
    }
    return writer;
}

void tryWritingState(const fs::path& file, Trainer& trainer, const Rank& rank) {
    const Optimizer& optimizer = trainer.optimizer();
    for (const auto& entry : optimizer.largestPart().state) {
        const Tensor whole = optimizer.gather(optimizer.largestPart(), entry.first);
        if (rank.index() != 0 || entry.first != Optimizer::kWeights) continue;
        const PartialFolder scratch(file);
        rank.onHost([&] { saveSafetensors(scratch.path() / kStateFile, {{entry.first, whole.to(at::kCPU)}}); });
    }
}

Json checkpointRecord(int step, Trainer& trainer, const Json& notes) {
    const auto [scale, stepsSinceOverflow] = trainer.lossScale();
    Json record{{"version", kCheckpointVersion},
                {"step", step},
                {"notes", notes},
                {"loss_scale", {{"value", scale}, {"steps_since_overflow", stepsSinceOverflow}}}};
    for (const Optimizer::Part& part : trainer.optimizer().parts()) {
        for (const Segment::Entry& entry : part.segment->entries)
            record["updates"][entry.parameter.name] = part.updates;
    }
    return record;
}

void sealCheckpoint(const fs::path& folder, Json record) {
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
        record["files"][file.path().filename().string()] = checksumOfFile(file.path());
    }
    record["checksum"] = checksumOfRecord(record);
    writeFileAtomically(folder / kRecordFile, toLine(record));
}

}  // namespace danlu
