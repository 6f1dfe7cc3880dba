#pragma once

#include "parallel/ranks/rank_pool.h"
#include "prepare/samples.h"

namespace danlu {

class RangeDecoder;

/// The text encoder streams through the device once for this many captions.
inline constexpr std::size_t kTextsPerPass = 64;
/// Each pass uploads the whole encoder, so a GPU takes this many, and halves that while they do not fit.
inline constexpr std::size_t kTextsPerGpuPass = 512;

/// How a task has its captions encoded.
struct CaptionEncoding {
    /// Changes whenever the results would.
    std::string identity;
    std::function<std::vector<TensorMap>(std::span<const std::string> captions, const Placement& placement)> encode;
    /// On a GPU.
    std::size_t mostInPass = kTextsPerGpuPass;
};

/// How a task has its samples' files encoded.
struct MediaEncoding {
    /// Encodes what was decoded, on a rank's thread, and saves it as that entry of the cache.
    using Encode = std::function<void(const Rank& rank, at::ScalarType type, const fs::path& entry)>;

    /// Changes whenever the results would.
    std::string identity;
    /// A list of all that decides which part of its file a sample is.
    std::function<Json(const Sample& sample)> cutOf;
    /// Runs on other threads, ahead of the ranks. Throws InputError for a file that cannot be read.
    std::function<Encode(const Sample& sample, RangeDecoder& decoder)> decode;
};

/// What the encoders made of captions, clips and recordings, in files named after all that decides their contents. Jobs
/// share it, and an interrupted run keeps what it had finished.
class EncodingCache {
public:
    EncodingCache(fs::path folder, at::ScalarType type);

    /// Encodes what is not there yet, on all ranks. The encoders hold no memory afterwards.
    void addCaptions(RankPool& pool, const CaptionEncoding& encoding, std::vector<std::string> captions,
                     const Progress& progress) const;
    /// Also sets each sample's `content` and `cached`. Samples that fail to decode are removed, with a warning each.
    std::vector<Message> addMedia(RankPool& pool, const MediaEncoding& encoding, std::vector<Sample>& samples,
                                  const Progress& progress) const;
    /// The same, but a sample that fails stays, with an empty `cached`.
    std::vector<Message> tryToAddMedia(RankPool& pool, const MediaEncoding& encoding, std::vector<Sample>& samples,
                                       const Progress& progress) const;
    /// One further entry, which the first rank encodes now unless it is there. `key` lists all that decides it.
    TensorMap recall(RankPool& pool, const std::string& kind, const Json& key,
                     const std::function<TensorMap(const Placement&)>& encode) const;

    [[nodiscard]] at::ScalarType type() const { return m_type; }
    [[nodiscard]] TensorMap caption(const CaptionEncoding& encoding, const std::string& caption) const;
    [[nodiscard]] static TensorMap media(const Sample& sample);

private:
    [[nodiscard]] fs::path entry(const std::string& kind, Json key) const;
    [[nodiscard]] fs::path captionEntry(const CaptionEncoding& encoding, const std::string& caption) const;
    /// False if they are more than kTextsPerPass and do not fit the device.
    bool tryToEncode(const CaptionEncoding& encoding, std::span<const std::string> captions, Rank& rank) const;

    fs::path m_folder;
    at::ScalarType m_type;
};

}  // namespace danlu
