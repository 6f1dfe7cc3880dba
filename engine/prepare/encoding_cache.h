#pragma once

#include "models/api/video_model.h"
#include "parallel/ranks/rank_pool.h"
#include "prepare/samples.h"

namespace danlu {

/// The text encoder streams through the device once for this many captions.
inline constexpr std::size_t kTextsPerPass = 64;
/// Each pass uploads the whole encoder, so a GPU takes this many, and halves that while they do not fit.
inline constexpr std::size_t kTextsPerGpuPass = 512;

/// What the encoders made of captions, clips and recordings, in files named after all that decides their contents. Jobs
/// share it, and an interrupted run keeps what it had finished.
class EncodingCache {
public:
    EncodingCache(fs::path folder, const Model& model, at::ScalarType type);

    /// Encodes what is not there yet, on all ranks. The encoders hold no memory afterwards.
    void addTexts(RankPool& pool, std::vector<std::string> texts, const Progress& progress) const;
    /// Also sets each sample's `cached`. Samples that fail to decode are removed, with a warning each.
    std::vector<Message> addMedia(RankPool& pool, std::vector<Sample>& samples, const Progress& progress) const;
    /// Model::encodeStart of a picture, encoded now unless it was before.
    TensorMap addStart(RankPool& pool, const Frames& picture, int frames) const;

    [[nodiscard]] at::ScalarType type() const { return m_type; }
    [[nodiscard]] TensorMap text(const std::string& text) const;
    [[nodiscard]] static TensorMap media(const Sample& sample);

private:
    [[nodiscard]] fs::path textFile(const std::string& text) const;
    [[nodiscard]] fs::path mediaFile(const Sample& sample) const;
    /// False if they are more than kTextsPerPass and do not fit the device.
    bool tryToEncode(std::span<const std::string> texts, Rank& rank) const;

    fs::path m_folder;
    const Model* m_model;
    at::ScalarType m_type;
    std::string m_textIdentity;
    std::string m_mediaIdentity;
};

}  // namespace danlu
