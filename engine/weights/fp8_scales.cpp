#include "weights/fp8_scales.h"

#include <c10/util/accumulate.h>

#include <set>

#include "base/error.h"
#include "weights/convrot.h"

namespace danlu {
namespace {

class ScaledWeights final : public TensorSource {
public:
    explicit ScaledWeights(std::shared_ptr<const StoredWeights> stored) : m_stored(std::move(stored)) {
        for (const std::string& name : m_stored->names()) {
            const std::size_t start = name.rfind('.') + 1;
            const std::string module = name.substr(0, start);
            const std::string last = name.substr(start);
            const bool isScale =
                (last == "scale_weight" || last == "weight_scale") && addScale(module + "weight", m_stored, name);
            // The scales of inputs serve only products that are computed in fp8.
            const bool isMarker =
                last == "scaled_fp8" || last == "comfy_quant" || last == "scale_input" || last == "input_scale";
            if (!isScale && !isMarker) m_names.insert(name);
        }
        const ComfyLayers layers(*m_stored);
        for (auto& [weight, scale] : m_scales) {
            if (weight.ends_with(".weight")) scale.rotation = layers.rotationOf(weight.substr(0, weight.rfind('.')));
        }
        const fs::path& path = m_stored->set().path();
        if (path.filename().string().ends_with("_fp8.pt")) {
            addMap(path.parent_path() / (path.stem().string() + "_map.pt"));
        }
    }

    [[nodiscard]] std::vector<std::string> names() const override { return {m_names.begin(), m_names.end()}; }
    [[nodiscard]] bool contains(const std::string& name) const override { return m_names.contains(name); }
    [[nodiscard]] TensorHeader header(const std::string& name) const override {
        TensorHeader header = m_stored->header(name);
        const auto scale = m_scales.find(name);
        if (scale == m_scales.end() || !scale->second.rotation) return header;
        const int group = *scale->second.rotation;
        if (header.type == at::kChar) header.packing = {Packing::Kind::Int8Rows, group};
        if (header.type == at::kChar || (group > 1 && at::isFloatingType(header.type))) header.type = at::kBFloat16;
        return header;
    }

    [[nodiscard]] at::Tensor tensor(const std::string& name) const override {
        const auto scale = m_scales.find(name);
        if (scale == m_scales.end()) return m_stored->tensor(name);
        at::Tensor weight = m_stored->tensor(name).to(at::kFloat, false, true);
        if (weight.numel() == 0) return weight;
        const at::Tensor factors = scale->second.column();
        weight.view({factors.numel(), -1}).mul_(factors);
        return rotated(weight, scale->second.rotation.value_or(1));
    }

    [[nodiscard]] std::vector<at::Tensor> packedRows(const std::string& name) const override {
        if (header(name).packing.kind != Packing::Kind::Int8Rows) return m_stored->packedRows(name);
        const at::Tensor values = m_stored->tensor(name);
        return {values, m_scales.at(name).column().expand({values.size(0), 1})};
    }

    [[nodiscard]] std::vector<at::Tensor> ingredients(const std::string& name) const override {
        const auto scale = m_scales.find(name);
        if (scale == m_scales.end()) return m_stored->ingredients(name);
        return {m_stored->tensor(name), scale->second.source->tensor(scale->second.name)};
    }

private:
    struct Scale {
        std::shared_ptr<const TensorSource> source;
        std::string name;
        /// As ComfyLayers gives it.
        std::optional<int> rotation;

        [[nodiscard]] at::Tensor column() const { return source->tensor(name).to(at::kFloat).view({-1, 1}); }
    };

    /// Takes one number for the whole weight, or one for each of its rows.
    bool addScale(const std::string& weight, std::shared_ptr<const TensorSource> source, const std::string& name) {
        if (!m_stored->contains(weight)) return false;
        const std::vector<std::int64_t> rows = m_stored->header(weight).shape;
        const TensorHeader scale = source->header(name);
        const std::int64_t count = c10::multiply_integers(scale.shape);
        const bool fits = count == 1 || (count > 1 && !rows.empty() && count == rows[0] && count == scale.shape[0]);
        return fits && at::isFloatingType(scale.type) &&
               m_scales.emplace(weight, Scale{std::move(source), name}).second;
    }

    void addMap(const fs::path& file) {
        std::error_code absent;
        if (!fs::exists(file, absent)) throw InputError("weights.scales_missing", {{"path", file.string()}});
        const auto map = std::make_shared<const StoredWeights>(WeightSet{{file}});
        if (map->shortfall()) throw InputError(*map->shortfall());
        if (m_stored->shortfall()) return;
        for (const std::string& layer : map->names()) {
            if (addScale("module." + layer + ".weight", map, layer) || addScale(layer + ".weight", map, layer))
                continue;
            throw InputError("weights.tensor_shape", {{"path", file.string()}, {"name", layer}});
        }
    }

    std::shared_ptr<const StoredWeights> m_stored;
    std::set<std::string> m_names;
    std::map<std::string, Scale> m_scales;
};

}  // namespace

std::shared_ptr<const TensorSource> withScalesApplied(std::shared_ptr<const StoredWeights> stored) {
    return std::make_shared<const ScaledWeights>(std::move(stored));
}

}  // namespace danlu
