#include "models/families/minimax/sequence.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "nn/positions.h"

namespace danlu::minimax {
namespace {

/// A frame's rows or columns lie around 16, and 32 is the side of a square of the frame's area.
std::vector<double> placesAlong(std::int64_t side, std::int64_t otherSide) {
    constexpr double kSquareSide = 32;
    const double share = std::sqrt(static_cast<double>(side) / static_cast<double>(otherSide));
    std::vector<double> places(side / kPatchSide);
    for (std::size_t i = 0; i < places.size(); ++i)
        places[i] = kSquareSide * (0.5 + share * (static_cast<double>(i) / static_cast<double>(places.size()) - 0.5));
    return places;
}

/// Time counts the sound's latents, of which 5 last for 3 frames. The VAE makes 5 latents of every 17 frames.
double timeOfLatentFrame(std::int64_t index) {
    constexpr std::array kFirstFrames{0, 1, 5, 9, 13};
    const std::int64_t frame = index / 5 * 17 + kFirstFrames.at(index % 5);
    return static_cast<double>(frame) * 5 / 3;
}

/// As rmsNormOfHeadsInHalves takes it, from each token's time, row and column.
Tensor tableAt(const DitConfig& config, const Tensor& places_BN3) {
    return rotaryTableAt(places_BN3, Shape(3, 2 * config.rotaryPairs), config.rotaryBase).mT().contiguous();
}

std::int64_t rowsIn(const Tensor& states) {
    return states.defined() ? states.size(0) : 0;
}

using StreamLengths = std::array<std::int64_t, kStreamCount>;

std::int64_t lengthOf(const StreamLengths& lengths, Stream stream) {
    return lengths.at(static_cast<std::size_t>(stream));
}

/// Appends one sample's, for all streams but the picture, each with its padding.
void appendOtherPlaces(std::vector<double>& places, const Latents& batch, const Conditions& given,
                       const StreamLengths& padded) {
    const std::vector<double> rows = placesAlong(batch.picture.size(3), batch.picture.size(4));
    const std::vector<double> columns = placesAlong(batch.picture.size(4), batch.picture.size(3));
    const auto add = [&](std::int64_t time, double row, double column) {
        places.insert(places.end(), {static_cast<double>(time), row, column});
    };
    for (const double side : {columns.front(), columns.back()}) {
        for (std::int64_t time = 0; time < batch.sound.size(3); ++time) add(time, 0, side);
    }
    for (std::int64_t token = 0; token < lengthOf(padded, Stream::Keyframe); ++token)
        add(0, rows[token / columns.size()], columns[token % columns.size()]);
    // The text encoder read the label, then the picture, and then the caption.
    const std::int64_t label = rowsIn(given.label);
    const std::int64_t seen = rowsIn(given.seen);
    const std::int64_t start = -(label + seen + rowsIn(given.caption));
    for (std::int64_t token = 0; token < lengthOf(padded, Stream::Seen); ++token) add(start + label + token, 0, 0);
    for (std::int64_t token = 0; token < lengthOf(padded, Stream::Words); ++token)
        add(start + token + (token < label ? 0 : seen), 0, 0);
}

}  // namespace

TensorMap placesOf(const DitConfig& config, at::IntArrayRef latents_BCTHW, at::Device device) {
    std::vector<double> times(latents_BCTHW[2]);
    for (std::int64_t i = 0; i < std::ssize(times); ++i) times[i] = timeOfLatentFrame(i);
    const std::vector<double> rows = placesAlong(latents_BCTHW[3], latents_BCTHW[4]);
    const std::vector<double> columns = placesAlong(latents_BCTHW[4], latents_BCTHW[3]);
    const auto along = [&](const std::vector<double>& places, at::IntArrayRef shape) {
        return upload(at::tensor(places), device)
            .view(shape)
            .expand({std::ssize(times), std::ssize(rows), std::ssize(columns)});
    };
    const Tensor grid = at::stack({along(times, {-1, 1, 1}), along(rows, {1, -1, 1}), along(columns, {1, 1, -1})}, 3);
    return {{"rotary", tableAt(config, grid.view({1, -1, 3}))}};
}

TensorMap conditionInputs(const DitConfig& config, const Latents& batch, std::span<const Conditions> conditions,
                          const Placement& placement) {
    const std::int64_t samples = std::ssize(conditions);
    const std::int64_t perFrame = batch.picture.size(3) * batch.picture.size(4) / (kPatchSide * kPatchSide);
    Shape lengths(kStreamCount * samples);
    StreamLengths padded{};
    for (std::int64_t slot = 0; slot < samples; ++slot) {
        const Conditions& given = conditions[slot];
        const StreamLengths own{batch.picture.size(2) * perFrame, batch.sound.size(1) * batch.sound.size(3),
                                given.keyframe.defined() ? perFrame : 0, rowsIn(given.seen),
                                rowsIn(given.label) + rowsIn(given.caption)};
        for (std::size_t stream = 0; stream < kStreamCount; ++stream) {
            lengths[stream * samples + slot] = own.at(stream);
            padded.at(stream) = std::max(padded.at(stream), own.at(stream));
        }
    }

    const at::TensorOptions options = at::dtype(at::kFloat).device(placement.device);
    const std::int64_t seen = lengthOf(padded, Stream::Seen);
    TensorMap inputs{{"lengths", at::tensor(lengths).view({-1, samples})},
                     {"caption", at::zeros({samples, seen + lengthOf(padded, Stream::Words), config.textWidth},
                                           options.dtype(placement.type))}};
    if (lengthOf(padded, Stream::Keyframe) > 0)
        inputs["keyframe"] = at::zeros({samples, perFrame, config.patchWidth()}, options);
    std::vector<double> places;
    for (std::int64_t slot = 0; slot < samples; ++slot) {
        const Conditions& given = conditions[slot];
        const auto place = [&](const Tensor& states, std::int64_t row) {
            if (states.defined())
                inputs.at("caption")[slot].narrow(0, row, states.size(0)).copy_(upload(states, placement.device));
        };
        place(given.seen, 0);
        place(given.label, seen);
        place(given.caption, seen + rowsIn(given.label));
        if (given.keyframe.defined())
            inputs.at("keyframe")[slot].copy_(pictureTokens(upload(given.keyframe, placement.device).unsqueeze(0))[0]);
        appendOtherPlaces(places, batch, given, padded);
    }
    inputs["other_rotary"] = tableAt(config, upload(at::tensor(places), placement.device).view({samples, -1, 3}));
    return inputs;
}

TensorMap noisyInputs(const Latents& noisy, std::span<const double> sigmas, at::Device device) {
    std::vector<float> times;
    for (const double sigma : sigmas) {
        for (const double time : {1 - sigma, 1 - soundSigmaAt(sigma), std::max(1 - sigma, kKeyframeTime)})
            times.push_back(static_cast<float>(time));
    }
    return {{"patches", pictureTokens(noisy.picture)},
            {"sound", soundTokens(noisy.sound)},
            {"times", upload(at::tensor(times), device).view({-1, 3})}};
}

/// The makers shift one noise level by 12 for the picture and by 3 for the sound. A job's own shift only changes how
/// often each of those pairs is met.
double soundSigmaAt(double sigma) {
    constexpr double kShift = 3.0 / 12;
    return kShift * sigma / (1 + (kShift - 1) * sigma);
}

Tensor pictureTokens(const Tensor& latents_BCTHW) {
    const Tensor split = latents_BCTHW.unflatten(4, {-1, kPatchSide}).unflatten(3, {-1, kPatchSide});
    return split.permute({0, 2, 3, 5, 1, 4, 6}).flatten(4).flatten(1, 3);
}

Tensor pictureOfTokens(const Tensor& tokens, at::IntArrayRef latents_BCTHW) {
    const Shape split{latents_BCTHW[0],
                      latents_BCTHW[2],
                      latents_BCTHW[3] / kPatchSide,
                      latents_BCTHW[4] / kPatchSide,
                      latents_BCTHW[1],
                      kPatchSide,
                      kPatchSide};
    return tokens.reshape(split).permute({0, 4, 1, 2, 5, 3, 6}).reshape(latents_BCTHW);
}

Tensor soundTokens(const Tensor& latents_B2CT) {
    return latents_B2CT.mT().flatten(1, 2);
}

Tensor soundOfTokens(const Tensor& tokens) {
    return tokens.unflatten(1, {SoundCodec::kChannels, -1}).mT();
}

}  // namespace danlu::minimax
