// Combining, resizing and extracting all come down to the best LoRA of one rank for a change to each layer. All layers
// get the same rank, since diffusers scales a layer wrongly if its rank is not the others', and a job trains only one.

#include <algorithm>
#include <cmath>

#include "adapters/lora.h"
#include "base/error.h"
#include "base/text_files.h"
#include "job/job_folder.h"
#include "job/safekeeping.h"
#include "models/catalogue.h"
#include "runner/lora_tools/changes.h"

namespace danlu {
namespace lora_tools {
namespace {

/// For a change that has no rank of its own: the result's, and the most that a largest error may ask for.
constexpr int kUsualRank = 64;
constexpr int kUsualMostRank = 128;
constexpr std::string_view kPeftPrefix = "base_model.model.";

Spectrum spectrumOf(const std::string& module, const LayerChange& change, int most) {
    const auto finite = [&](Tensor values) {
        if (!std::isfinite(squaredNorm(values))) throw InputError("lora_tool.not_finite", {{"name", module}});
        return values;
    };
    if (change.dense.empty()) {
        std::vector<Tensor> ups;
        std::vector<Tensor> downs;
        std::ranges::transform(change.lowRank, std::back_inserter(ups), &Factors::up);
        std::ranges::transform(change.lowRank, std::back_inserter(downs), &Factors::down);
        return Spectrum({finite(at::cat(ups, 1)), finite(at::cat(downs))});
    }
    Tensor sum;
    for (const std::function<Tensor()>& part : change.dense) sum = sum.defined() ? sum.add_(part()) : part();
    for (const Factors& factors : change.lowRank) sum.addmm_(factors.up, factors.down);
    return {finite(sum), most, Random(0).at(module)};
}

class Factoring {
public:
    Factoring(const LoraToolRequest& request, Changes changes, const Model* model)
        : m_request(&request), m_changes(std::move(changes)), m_model(model), m_output(fs::absolute(request.output)) {
        const std::map<std::string, at::ScalarType> types{
            {"fp32", at::kFloat}, {"bf16", at::kBFloat16}, {"fp16", at::kHalf}};
        if (!request.precision.empty()) m_changes.type = types.at(request.precision);
    }

    LoraReport run() {
        const bool isFolder = extensionOf(m_output) != ".safetensors";
        if (isFolder && namesWeightsFile(m_output))
            throw InputError("lora_tool.other_format", {{"path", m_output.string()}});
        isFolder ? requireFreeFolder(m_output) : requireFreeFiles();
        makeFolder(nameIsTaken(m_output) ? m_output : m_output.parent_path());
        decompose();
        const int rank = chooseRank();
        PartialFolder partial(m_output);
        std::vector<fs::path> paths;
        std::map<fs::path, fs::path> moves;
        for (const auto& [expert, network] : m_changes.networks) {
            const fs::path file = write(CheckpointFolder(partial.path()), expert, rank);
            if (!isFolder) moves[file] = paths.emplace_back(fileFor(expert));
        }
        if (isFolder) partial.commit();
        for (const auto& [from, to] : moves) linkOrCopy(from, to);

        LoraReport report = m_tally.report();
        report.paths = isFolder ? std::vector{m_output} : paths;
        report.rank = rank;
        report.warnings = m_changes.warnings;
        if (m_changes.outside) report.outside = std::sqrt(*m_changes.outside / (*m_changes.outside + m_tally.whole()));
        if (report.error > m_request->largestError.value_or(1))
            report.warnings.push_back({"lora_tool.error_unmet", {{"rank", rank}}});
        return report;
    }

private:
    [[nodiscard]] fs::path fileFor(const std::string& expert) const {
        if (m_changes.networks.size() == 1) return m_output;
        return m_output.parent_path() / c10::str(m_output.stem().string(), "_", expert, ".safetensors");
    }

    void requireFreeFiles() const {
        for (const auto& [expert, network] : m_changes.networks) {
            for (const fs::path& file : {m_output, fileFor(expert)}) {
                if (nameIsTaken(file)) throw InputError("lora_tool.output_taken", {{"path", file.string()}});
            }
        }
    }

    void decompose() {
        const int most = m_request->rank.value_or(m_request->largestError ? kUsualMostRank : kUsualRank);
        std::int64_t total = 0;
        for (const auto& [expert, network] : m_changes.networks) total += std::ssize(network.layers);
        for (std::int64_t done = 0; auto& [expert, network] : m_changes.networks) {
            for (const auto& [module, change] : std::exchange(network.layers, {})) {
                m_request->progress(done++, total);
                m_spectra[expert].emplace(module, spectrumOf(module, change, most));
            }
        }
        m_request->progress(total, total);
        if (squaredErrorAt(0) == 0) throw InputError("lora_tool.no_change");
    }

    [[nodiscard]] double squaredErrorAt(int rank) const {
        double sum = 0;
        for (const auto& [expert, spectra] : m_spectra) {
            for (const auto& [module, spectrum] : spectra) sum += spectrum.squaredErrorAt(rank);
        }
        return sum;
    }

    [[nodiscard]] int chooseRank() const {
        int most = 1;
        for (const auto& [expert, spectra] : m_spectra) {
            for (const auto& [module, spectrum] : spectra) most = std::max(most, static_cast<int>(spectrum.size()));
        }
        most = std::min(most, m_request->rank.value_or(most));
        if (!m_request->largestError) return most;
        const double allowed = std::pow(*m_request->largestError, 2) * squaredErrorAt(0);
        int rank = 1;
        while (rank < most && squaredErrorAt(rank) > allowed) ++rank;
        return rank;
    }

    /// Returns the file.
    fs::path write(const CheckpointFolder& folder, const std::string& expert, int rank) {
        TensorMap stored = m_changes.networks.at(expert).differences;
        std::vector<std::string> peftModules;
        for (const auto& [module, spectrum] : m_spectra[expert]) {
            const Factors exact = spectrum.truncated(rank);
            const Factors factors{exact.up.to(m_changes.type), exact.down.to(m_changes.type)};
            m_tally.add(module, spectrum.squaredErrorOf(factors), spectrum.squaredErrorAt(0));
            // Programs that read kohya's names for modules expect his names for tensors too.
            const bool isKohyas = module.starts_with("lora_unet_") || module.starts_with("lycoris_");
            stored[c10::str(module, ".", isKohyas ? "lora_up.weight" : kLoraUp)] = factors.up;
            stored[c10::str(module, ".", isKohyas ? "lora_down.weight" : kLoraDown)] = factors.down;
            if (isKohyas) stored[module + ".alpha"] = at::full({}, rank, at::kFloat);
            if (module.starts_with(kPeftPrefix)) peftModules.push_back(module.substr(kPeftPrefix.size()));
        }
        if (m_model != nullptr) stored = m_model->toAdapterFile(std::move(stored));
        for (auto& [name, tensor] : stored) {
            if (tensor.dim() > 0) tensor = tensor.to(m_changes.type);
        }
        FileMetadata metadata = m_changes.metadata;
        for (const char* key : {"ss_network_dim", "ss_network_alpha"}) metadata[key] = std::to_string(rank);
        const bool isPefts = !peftModules.empty() && m_changes.networks.size() == 1;
        fs::path file = isPefts ? folder.peftAdapter() : folder.adapter(expert);
        saveSafetensors(file, stored, std::move(metadata));
        if (isPefts) {
            Json config = m_changes.peftConfig;
            config.update(makeLora(1)->peftConfig(Weights(stored).in(c10::str(kPeftPrefix, peftModules.front()))));
            config["target_modules"] = peftModules;
            writeFileAtomically(folder.peftConfig(), toLine(config) + "\n");
        }
        return file;
    }

    const LoraToolRequest* m_request;
    Changes m_changes;
    const Model* m_model;
    fs::path m_output;
    /// By expert and then by module.
    std::map<std::string, std::map<std::string, Spectrum>> m_spectra;
    ErrorTally m_tally;
};

}  // namespace
}  // namespace lora_tools

LoraReport combineLoras(const LoraToolRequest& request) {
    lora_tools::requireSound(request);
    const std::unique_ptr<Model> model =
        request.settings.has("model.path") ? openOrOutlineModel(ModelSource::from(request.settings)) : nullptr;
    return lora_tools::Factoring(request, lora_tools::changesOfAdapters(request, model.get()), model.get()).run();
}

LoraReport extractLora(const LoraToolRequest& request) {
    lora_tools::requireSound(request);
    ModelSource source = ModelSource::from(request.settings);
    const std::unique_ptr<Model> base = openModel(source);
    // A finetune often comes as its trained network alone, and its shapes do not tell its variant.
    // A relative path would be taken for a name on the hub.
    source.path = fs::absolute(request.inputs.at(0));
    source.variant = base->files().variant;
    source.components = {base->files().tokenizers.begin(), base->files().tokenizers.end()};
    for (const auto& [key, part] : base->files().parts) {
        if (part.role != PartRole::Backbone && std::ranges::count(base->experts(), key, &Expert::component) == 0)
            source.components[key] = part.path;
    }
    const std::unique_ptr<Model> finetune = openModel(source);
    return lora_tools::Factoring(request, lora_tools::changesBetween(*base, *finetune), base.get()).run();
}

}  // namespace danlu
