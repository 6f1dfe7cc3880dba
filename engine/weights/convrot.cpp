#include "weights/convrot.h"

#include <bit>

#include "base/error.h"

namespace danlu {

at::Tensor rotated(const at::Tensor& rows, int group) {
    if (group == 1) return rows;
    at::Tensor matrix = at::eye(group, rows.options());
    for (int stride = 1; stride < group; stride *= 4) {
        const at::Tensor fours = matrix.reshape({-1, 4, stride});
        matrix = fours.sum(1, /*keepdim=*/true) / 2 - fours.flip(1);
    }
    return rows.reshape({-1, group}).mm(matrix.reshape({group, group})).view(rows.sizes());
}

ComfyLayers::ComfyLayers(const StoredWeights& stored) : m_stored(&stored) {
    for (const StoredWeights::File& file : stored.files()) {
        const auto found = file.contents.metadata.find("_quantization_metadata");
        if (found == file.contents.metadata.end()) continue;
        const Json all = Json::parse(found->second, nullptr, /*allow_exceptions=*/false);
        if (all.is_object() && all.contains("layers") && all["layers"].is_object()) m_inHeader.update(all["layers"]);
    }
}

void ComfyLayers::refuse() const {
    throw InputError("weights.damaged", {{"path", m_stored->set().path().string()}});
}

Json ComfyLayers::describe(const std::string& module) const {
    constexpr std::size_t kLongest = 4096;
    if (const std::string name = module + ".comfy_quant"; m_stored->contains(name)) {
        // A download that has not finished is only identified, never read.
        if (m_stored->shortfall()) return Json::object();
        const at::Tensor text = m_stored->tensor(name);
        if (text.nbytes() == 0 || text.nbytes() > kLongest) refuse();
        return Json::parse(std::string_view(static_cast<const char*>(text.const_data_ptr()), text.nbytes()), nullptr,
                           /*allow_exceptions=*/false);
    }
    // The header may leave out a prefix such as "model.diffusion_model.".
    for (std::size_t start = 0; !m_inHeader.empty(); ++start) {
        if (const auto found = m_inHeader.find(module.substr(start)); found != m_inHeader.end())
            return found->is_string() ? Json{{"format", *found}} : *found;
        start = module.find('.', start);
        if (start == std::string::npos) break;
    }
    return nullptr;
}

std::optional<int> ComfyLayers::rotationOf(const std::string& module) const {
    constexpr int kUsualGroup = 256;
    constexpr int kLargestGroup = 4096;
    const Json layer = describe(module);
    if (layer.is_null()) return std::nullopt;
    if (!layer.is_object()) refuse();
    const auto field = [&](const char* key, const Json& usual) {
        const Json nested = layer.value("params", Json());
        return layer.value(key, nested.is_object() ? nested.value(key, usual) : usual);
    };
    const Json format = field("format", "int8_tensorwise");
    if (format != "int8_tensorwise" && format != "int8_rowwise" && format != "float8_e4m3fn" && format != "float8_e5m2")
        return std::nullopt;
    const Json rotates = field("convrot", false);
    if (!rotates.is_boolean()) refuse();
    if (rotates == false) return 1;
    const Json size = field("convrot_groupsize", kUsualGroup);
    if (!size.is_number_integer() || size < 4 || size > kLargestGroup) refuse();
    const auto group = size.get<unsigned>();
    const std::vector<std::int64_t> shape = m_stored->header(module + ".weight").shape;
    if (!std::has_single_bit(group) || std::countr_zero(group) % 2 != 0 || shape.size() != 2 || shape[1] % group != 0)
        refuse();
    return static_cast<int>(group);
}

}  // namespace danlu
