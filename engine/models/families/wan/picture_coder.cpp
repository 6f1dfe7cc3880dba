#include "models/families/wan/picture_coder.h"

#include "models/shared/tiling.h"
#include "weights/checksum.h"

namespace danlu::wan {

PictureCoder::PictureCoder(const Design& design, const ModelFiles& files)
    : m_design(&design), m_decoder{vaeDecoder(design.vae), nullptr} {
    if (design.imageEncoder) m_imageEncoder.network = imageEncoder(*design.imageEncoder);
    if (files.has(kVae)) {
        m_decoder.weights = files.weights(kVae);
        m_configs = files.config(kVae).dump();
    }
    if (files.has(kImageEncoder)) {
        m_imageEncoder.weights = files.weights(kImageEncoder);
        m_configs += files.config(kImageEncoder).dump();
    }
}

std::string PictureCoder::identity() const {
    std::string identity = m_configs + fingerprint(*m_decoder.weights);
    if (m_design->transformer.readsStartLatents()) identity += "start";
    if (m_imageEncoder.weights) identity += fingerprint(*m_imageEncoder.weights);
    return checksumOf(identity);
}

Tensor PictureCoder::encode(const Tensor& pixels, int blankFrames, const Placement& placement) const {
    const Component encoder{vaeEncoder(m_design->vae, blankFrames), m_decoder.weights};
    return runStreamed(encoder, {TensorMap{{"pixels", pixels}}}, placement)[0].at("latents")[0];
}

TensorMap PictureCoder::encodeClip(const Frames& clip, const Placement& placement) const {
    TensorMap encoded{{"latents", encode(pixelsOf(clip), 0, placement)}};
    if (m_design->transformer.readsStartLatents()) encoded.merge(encodeStart(clip, clip.count, placement));
    return encoded;
}

TensorMap PictureCoder::encodeStart(const Frames& frames, int length, const Placement& placement) const {
    const Tensor picture = pixelsOf(frames).narrow(2, 0, 1);
    const int blankFrames = m_design->kind.holdsFirstFrame ? 0 : length - 1;
    TensorMap encoded{{"start_latents", encode(picture, blankFrames, placement)}};
    if (m_design->imageEncoder) {
        const TensorMap inputs{{"pixels", picture.squeeze(2)}};
        encoded["start_features"] =
            runStreamed(m_imageEncoder, {inputs}, placement)[0].at("features")[0].to(placement.type);
    }
    return encoded;
}

Tensor PictureCoder::decode(const Tensor& latents, const Placement& placement) const {
    const Decoder decoder = [&](const Tensor& part) {
        return runStreamed(m_decoder, {TensorMap{{"latents", part}}}, placement)[0].at("video")[0];
    };
    return decodeWithinMemory(decoder, latents, m_design->vae.spatialStride);
}

StartFrames stackStarts(std::span<const TensorMap> encoded) {
    const auto stacked = [&](const std::string& name) {
        std::vector<Tensor> parts;
        for (const TensorMap& each : encoded) {
            if (each.contains(name)) parts.push_back(each.at(name));
        }
        return parts.empty() ? Tensor() : at::stack(parts);
    };
    return {.latents_BCTHW = stacked("start_latents"), .features_BLD = stacked("start_features")};
}

}  // namespace danlu::wan
