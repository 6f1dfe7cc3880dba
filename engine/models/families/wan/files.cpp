#include "models/families/wan/files.h"

#include "base/text_files.h"
#include "models/families/wan/experts.h"
#include "models/families/wan/parts.h"
#include "models/families/wan/pipeline.h"
#include "models/families/wan/releases.h"
#include "models/families/wan/specimens.h"
#include "models/families/wan/variant.h"

namespace danlu::wan {
namespace {

Variant variantOf(Kind kind, const DitConfig& transformer, bool assumed = false) {
    // Qwen-Image's VAE has the same tensors.
    const auto isQwens = [](const Part& vae) { return lowerCase(vae.path.filename().string()).starts_with("qwen"); };
    std::vector<Need> needs{{.key = kVae, .variant = kind.holdsFirstFrame ? kVae22 : kVae21, .isDoubtful = isQwens},
                            {kTextEncoder, kUmt5},
                            {kTokenizer, "", {}, "wan.tokenizer_missing"}};
    if (kind.experts == Experts::Both) needs.insert(needs.begin(), {kTransformer2});
    if (transformer.imageWidth > 0) needs.push_back({kImageEncoder, kClipVision});
    return {kind.name(transformer), needs, assumed, kind.experts == Experts::LowNoise};
}

std::vector<Variant> variants(const ModelFiles& files) {
    const DitConfig transformer = DitConfig::parse(files.config(kTransformer));
    const Json index = files.json("model_index.json");
    if (index.value("expand_timesteps", Json()) == true ||
        Kind::named(files.parts.at(kTransformer).variant).holdsFirstFrame) {
        return {variantOf({.holdsFirstFrame = true}, transformer)};
    }
    if (transformer.imageWidth > 0) return {variantOf({}, transformer)};
    if (files.has(kTransformer2) || !index.value("boundary_ratio", Json()).is_null()) {
        // The choice of one expert serves those who have no room for both.
        std::vector<Variant> choices{variantOf({Experts::Both}, transformer, true),
                                     variantOf({Experts::HighNoise}, transformer)};
        if (files.has(kTransformer2) || files.path(kTransformer).parent_path().filename() != kTransformer)
            choices.push_back(variantOf({Experts::LowNoise}, transformer));
        return choices;
    }

    // The experts of T2V-A14B have the shapes of Wan 2.1's 14B. A whole folder of 2.1 has its other parts beside it.
    std::vector<Variant> possible;
    if (!transformer.readsStartLatents()) {
        std::error_code absent;
        const bool isWholeFolder = !index.empty() || (files.path(kTransformer).parent_path() == files.root &&
                                                      fs::exists(files.root / "google", absent));
        if (isWholeFolder || sizeName(transformer) == "1.3B") return {variantOf({}, transformer)};
        possible.push_back(variantOf({}, transformer, sizeName(transformer) != "14B"));
    }
    for (const Experts experts : {Experts::Both, Experts::HighNoise, Experts::LowNoise}) {
        possible.push_back(variantOf({experts}, transformer));
    }
    return possible;
}

}  // namespace

Family family() {
    return {.name = kFamily,
            .parts = partKinds(),
            .experts = expertRules(),
            .releases = releases(),
            .variants = variants,
            .open = open,
            .outline = outline,
            .specimens = specimens};
}

}  // namespace danlu::wan
