#include "adapters/kinds.h"

#include <algorithm>
#include <array>

#include "adapters/lora.h"
#include "base/error.h"

namespace danlu {
namespace {

struct KindEntry {
    AdapterKind kind;
    std::shared_ptr<const Adapter> (*make)(double scale);
};

/// A kind that adds tensors to another's, as DoRA does to LoRA's, stands before it.
constexpr std::array kKinds{
    KindEntry{AdapterKind::Lora, makeLora},
};

/// These files would otherwise be blamed on the model.
void refuseOtherKinds(const TensorMap& stored, const fs::path& file, const Adapter& known) {
    static const std::map<std::string, std::string> kMarks{{"lokr_", "LoKr"},
                                                           {"hada_", "LoHa"},
                                                           {"lora_magnitude", "DoRA"},
                                                           {"dora_scale", "DoRA"},
                                                           {".oft_", "OFT"},
                                                           {".boft_", "BOFT"},
                                                           {".ia3_", "IA3"},
                                                           {"lora_mid", "LoCon"},
                                                           {".vera_", "VeRA"},
                                                           {".lora_E", "AdaLoRA"},
                                                           {"lora_embedding_", "embedding LoRA"}};
    for (const auto& [name, tensor] : stored) {
        Json arguments{{"path", file.string()}, {"name", name}};
        if (name.starts_with("lora_te") || name.starts_with("text_encoder"))
            throw InputError("lora_for_text_encoder", arguments);
        if (known.isShownBy(name)) continue;
        for (const auto& [mark, kind] : kMarks) {
            if (name.find(mark) == std::string::npos) continue;
            arguments["kind"] = kind;
            throw InputError("lora_kind_unsupported", arguments);
        }
    }
}

}  // namespace

std::shared_ptr<const Adapter> makeAdapter(AdapterKind kind, double scale) {
    return kKinds.at(std::ranges::find(kKinds, kind, &KindEntry::kind) - kKinds.begin()).make(scale);
}

AdapterKind adapterKindIn(const TensorMap& stored, const fs::path& file) {
    const auto* shown = std::ranges::find_if(kKinds, [&](const KindEntry& entry) {
        const std::shared_ptr<const Adapter> adapter = entry.make(1);
        return std::ranges::any_of(stored, [&](const auto& each) { return adapter->isShownBy(each.first); });
    });
    // A file that holds only plain differences of weights shows no kind.
    const AdapterKind kind = shown == kKinds.end() ? AdapterKind::Lora : shown->kind;
    refuseOtherKinds(stored, file, *makeAdapter(kind, 1));
    return kind;
}

}  // namespace danlu
