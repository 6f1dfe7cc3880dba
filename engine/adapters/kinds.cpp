#include "adapters/kinds.h"

#include <algorithm>
#include <array>

#include "adapters/dora.h"
#include "adapters/lokr.h"
#include "adapters/lora.h"
#include "base/error.h"

namespace danlu {
namespace {

struct KindEntry {
    AdapterKind kind;
    const char* title;
    std::shared_ptr<const Adapter> (*make)(const AdapterSettings& settings, double strength);
};

std::shared_ptr<const Adapter> makePlainLora(const AdapterSettings& settings, double strength) {
    return std::make_shared<Lora>(settings, strength);
}

/// A kind that adds tensors to another's, as DoRA does to LoRA's, stands before it.
constexpr std::array kKinds{
    KindEntry{AdapterKind::Lokr, "LoKr", makeLokr},
    KindEntry{AdapterKind::Dora, "DoRA", makeDora},
    KindEntry{AdapterKind::Lora, "LoRA", makePlainLora},
};

const KindEntry& entryOf(AdapterKind kind) {
    return kKinds.at(std::ranges::find(kKinds, kind, &KindEntry::kind) - kKinds.begin());
}

/// The name of a kind that Danlu does not have, if this tensor in a file of the kind `known` shows one.
std::optional<std::string> otherKindShownBy(const std::string& name, const Tensor& tensor, AdapterKind known) {
    static const std::map<std::string, std::string> kMarks{
        {"hada_", "LoHa"},          {".oft_", "OFT"},   {".boft_", "BOFT"},     {".ia3_", "IA3"},
        {"lora_mid", "LoCon"},      {".vera_", "VeRA"}, {".lora_E", "AdaLoRA"}, {"lora_embedding_", "embedding LoRA"},
        {".lokr_t2", "Tucker LoKr"}};
    for (const auto& [mark, kind] : kMarks) {
        if (name.find(mark) != std::string::npos) return kind;
    }
    if (known == AdapterKind::Lokr) {
        for (const AdapterKind other : {AdapterKind::Dora, AdapterKind::Lora}) {
            if (makeStoredAdapter(other)->isShownBy(name)) return "LoKr + " + titleOf(other);
        }
    }
    // Older LyCORIS, and OneTrainer by default, keep the norms of a matrix's columns.
    const bool isRow = tensor.dim() > 1 && tensor.size(0) == 1 && tensor.numel() > 1;
    if (isRow && name.ends_with(kDoraScale)) return "DoRA (wd_on_output = false)";
    return std::nullopt;
}

}  // namespace

std::shared_ptr<const Adapter> makeAdapter(const AdapterSettings& settings) {
    return entryOf(settings.kind).make(settings, 1);
}

std::shared_ptr<const Adapter> makeStoredAdapter(AdapterKind kind, double strength) {
    return entryOf(kind).make({.kind = kind, .rank = 1, .alpha = 1}, strength);
}

std::string titleOf(AdapterKind kind) {
    return entryOf(kind).title;
}

AdapterKind adapterKindIn(const TensorMap& stored, const fs::path& file) {
    const auto* shown = std::ranges::find_if(kKinds, [&](const KindEntry& entry) {
        const std::shared_ptr<const Adapter> adapter = makeStoredAdapter(entry.kind);
        return std::ranges::any_of(stored, [&](const auto& each) { return adapter->isShownBy(each.first); });
    });
    // A file that holds only plain differences of weights shows no kind.
    const AdapterKind kind = shown == kKinds.end() ? AdapterKind::Lora : shown->kind;
    // These files would otherwise be blamed on the model.
    for (const auto& [name, tensor] : stored) {
        if (const std::optional<std::string> other = otherKindShownBy(name, tensor, kind))
            throw InputError("lora_kind_unsupported", {{"path", file.string()}, {"name", name}, {"kind", *other}});
    }
    return kind;
}

}  // namespace danlu
