#include "models/diffusion/stills.h"

#include "models/shared/noise.h"
#include "models/shared/tiling.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

class StillCodec final : public LatentCodec {
public:
    explicit StillCodec(StillVae vae) : m_vae(std::move(vae)), m_decoder{m_vae.decoder, m_vae.weights} {}

    [[nodiscard]] std::string identity() const override {
        return checksumOf("still" + m_vae.config.dump() + fingerprint(*m_vae.weights));
    }

    [[nodiscard]] Shape latentShape(const Bucket& bucket) const override {
        return {m_vae.channels, 1, bucket.height / m_vae.stride, bucket.width / m_vae.stride};
    }

    [[nodiscard]] TensorMap encode(const Frames& picture, const Placement& placement) const override {
        return runStreamed({m_vae.encoder, m_vae.weights}, {TensorMap{{"pixels", pixelsOf(picture)}}}, placement)[0];
    }

    [[nodiscard]] TensorMap placeholder(const Bucket& bucket) const override {
        const Tensor latents = at::empty(latentShape(bucket), at::kMeta).unsqueeze(0);
        if (m_vae.hasPosterior) return {{"mean", latents}, {"deviation", latents}};
        return {{"latents", latents}};
    }

    [[nodiscard]] Tensor latentsOf(std::span<const Example> examples, const Placement& placement) const override {
        if (!m_vae.hasPosterior) return stackMedia(examples, "latents").squeeze(1);
        const Tensor mean = stackMedia(examples, "mean").squeeze(1);
        return at::addcmul(mean, stackMedia(examples, "deviation").squeeze(1),
                           drawNoiseForEach(examples, "posterior", mean.sizes().slice(1), placement.device));
    }

    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const override {
        return decodeWithinMemory(streamedDecoder(m_decoder, placement), latents, m_vae.stride);
    }

private:
    StillVae m_vae;
    Component m_decoder;
};

}  // namespace

std::unique_ptr<const LatentCodec> makeStillCodec(StillVae vae) {
    return std::make_unique<StillCodec>(std::move(vae));
}

FlowLayout stillLayout(PatchOrder order) {
    // From [B, C, rows, 2, columns, 2].
    const Shape toTokens = order == PatchOrder::ChannelsFirst ? Shape{0, 2, 4, 1, 3, 5} : Shape{0, 2, 4, 3, 5, 1};
    const auto cellsOf = [](at::IntArrayRef latents) {
        return Shape{latents[0], latents[1], latents[3] / kStillPatch, kStillPatch, latents[4] / kStillPatch,
                     kStillPatch};
    };
    const auto toPatches = [=](const Tensor& latents_BCTHW) {
        return latents_BCTHW.reshape(cellsOf(latents_BCTHW.sizes())).permute(toTokens).flatten(3).flatten(1, 2);
    };
    const auto fromPatches = [=](const Tensor& patches_BND, at::IntArrayRef latentShape) {
        const Shape cells = cellsOf(latentShape);
        Shape tokens;
        for (const std::int64_t axis : toTokens) tokens.push_back(cells[axis]);
        return patches_BND.reshape(tokens).movedim({0, 1, 2, 3, 4, 5}, toTokens).reshape(latentShape);
    };
    return {.toPatches = toPatches, .fromPatches = fromPatches};
}

Tensor patchPositions(at::IntArrayRef latentShape, std::int64_t first) {
    const std::int64_t columns = latentShape[4] / kStillPatch;
    const Tensor tokens = at::arange(latentShape[3] / kStillPatch * columns);
    return at::stack({at::full_like(tokens, first), tokens.floor_divide(columns), tokens.remainder(columns)}, 1);
}

TensorMap paddedCaptions(const std::vector<TensorMap>& texts, std::int64_t multiple, const Placement& placement) {
    Shape lengths;
    for (const TensorMap& text : texts) lengths.push_back(text.at("text").size(0));
    Shape shape = texts.front().at("text").sizes().vec();
    shape.front() = (std::ranges::max(lengths) + multiple - 1) / multiple * multiple;
    shape.insert(shape.begin(), std::ssize(texts));
    const Tensor padded = at::zeros(shape, at::dtype(placement.type).device(placement.device));
    for (std::int64_t i = 0; i < std::ssize(texts); ++i)
        padded[i].narrow(0, 0, lengths[i]).copy_(upload(texts[i].at("text"), placement.device));
    return {{"text", padded}, {"text_lengths", at::tensor(lengths)}};
}

Json stillDefaults(bool isMiniature, bool fullFinetune) {
    Json settings{{"data.width", 1024},
                  {"data.height", 1024},
                  {"data.resolutions", {"512", "768", "1024"}},
                  {"train.lora_rank", 32},
                  {"train.epochs", 32},
                  {"train.batch", 2},
                  {"train.learning_rate", fullFinetune ? 1e-5 : 1e-4},
                  {"train.warmup_steps", 10},
                  {"train.timestep_distribution", "logit_normal"},
                  {"train.save_every", 100},
                  {"preview.negative", ""},
                  {"preview.every", 200}};
    if (!isMiniature) return settings;
    for (const char* key : {"data.resolutions", "train.epochs"}) settings.erase(key);
    settings.update({{"data.width", 64}, {"data.height", 64}, {"train.lora_rank", 8}, {"train.steps", 200}});
    return settings;
}

}  // namespace danlu
