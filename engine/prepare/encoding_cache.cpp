#include "prepare/encoding_cache.h"

#include <algorithm>
#include <variant>

#include "base/error.h"
#include "dataset/cache_folders.h"
#include "dataset/dataset.h"
#include "dataset/file_memo.h"
#include "dataset/media/range_decoder.h"
#include "models/api/voice_model.h"
#include "nn/out_of_memory.h"
#include "prepare/cache_entry.h"
#include "prepare/work_ahead.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

constexpr int kCacheVersion = 2;

using Decoded = std::variant<Frames, Sound>;

Decoded decodeSample(const Sample& sample, const Model& model, RangeDecoder& decoder) {
    if (model.medium() == Medium::Voice) return decoder.sound(sample.path, sample.startSeconds, sample.seconds);
    return decoder.frames(sample.path, sample.bucket, sample.fps, sample.startSeconds);
}

void encodeDecoded(const fs::path& file, const Decoded& decoded, const Model& model, at::ScalarType type,
                   const Rank& rank) {
    if (const Sound* sound = std::get_if<Sound>(&decoded)) {
        return rank.onHost([&] { saveCacheEntry(file, model.as<VoiceModel>().encodeRecording(*sound)); });
    }
    rank.onDeviceOrCpu([&](at::Device device) {
        saveCacheEntry(file, model.as<VideoModel>().encodeMedia(std::get<Frames>(decoded), {device, type}));
    });
}

std::string contentOf(const Sample& sample, FileMemo& checksums) {
    const auto& [frames, height, width] = sample.bucket;
    const Json checksum = checksums.recall(sample.path, [&] { return checksumOfFile(sample.path); });
    // A recording's bucket depends on the others, and does not change what is encoded.
    if (sample.length > 0) return checksumOf(toLine({checksum, sample.startSeconds, sample.seconds}));
    Json parts{checksum, frames, height, width, sample.fps};
    // Left out for a head, whose key is older than trims and is kept in checkpoints.
    if (sample.startSeconds > 0) parts.push_back(sample.startSeconds);
    return checksumOf(toLine(parts));
}

}  // namespace

EncodingCache::EncodingCache(fs::path folder, const Model& model, at::ScalarType type)
    : m_folder(std::move(folder)), m_model(&model), m_type(type) {
    if (model.medium() == Medium::Video) {
        m_textIdentity = model.as<VideoModel>().textIdentity();
        m_mediaIdentity = model.as<VideoModel>().mediaIdentity();
    } else if (model.medium() == Medium::Voice) {
        m_mediaIdentity = model.as<VoiceModel>().recordingIdentity();
    }
    makeCacheFolder(m_folder);
}

fs::path EncodingCache::textFile(const std::string& text) const {
    const Json key{kCacheVersion, m_textIdentity, c10::toString(m_type), checksumOf(text)};
    return m_folder / ("text-" + checksumOf(key.dump()) + ".safetensors");
}

fs::path EncodingCache::mediaFile(const Sample& sample) const {
    const Json key{kCacheVersion, kDecodingVersion, m_mediaIdentity, sample.content};
    return m_folder / ("media-" + checksumOf(key.dump()) + ".safetensors");
}

void EncodingCache::addTexts(RankPool& pool, std::vector<std::string> texts, const Progress& progress) const {
    std::ranges::sort(texts);
    texts.erase(std::ranges::unique(texts).begin(), texts.end());
    std::erase_if(texts, [&](const std::string& text) { return isCacheEntryIntact(textFile(text)); });
    makeCacheFolder(m_folder);
    if (!texts.empty()) progress(0, std::ssize(texts));
    const std::size_t most = isAccelerator(pool.firstDevice()) ? kTextsPerGpuPass : kTextsPerPass;
    const std::size_t share = std::clamp<std::size_t>((texts.size() + pool.size() - 1) / pool.size(), 1, most);
    std::atomic<std::size_t> next = 0;
    std::atomic<std::int64_t> done = 0;
    pool.run([&](Rank& rank) {
        std::size_t fitting = share;
        for (std::size_t first = 0; (first = next.fetch_add(share)) < texts.size();) {
            for (auto rest = std::span(texts).subspan(first, std::min(share, texts.size() - first)); !rest.empty();) {
                const auto batch = rest.first(std::min(fitting, rest.size()));
                if (!tryToEncode(batch, rank)) {
                    fitting = std::max(kTextsPerPass, batch.size() / 2);
                    continue;
                }
                rest = rest.subspan(batch.size());
                progress(done += std::ssize(batch), std::ssize(texts));
            }
        }
    });
}

bool EncodingCache::tryToEncode(std::span<const std::string> texts, Rank& rank) const {
    const auto encode = [&](at::Device device) {
        const std::vector<TensorMap> encoded = m_model->as<VideoModel>().encodeTexts(texts, {device, m_type});
        for (std::size_t i = 0; i < texts.size(); ++i) saveCacheEntry(textFile(texts[i]), encoded[i]);
    };
    rank.setActivity(texts.front());
    try {
        texts.size() > kTextsPerPass ? encode(rank.device) : rank.onDeviceOrCpu(encode);
    } catch (const c10::Error& error) {
        if (texts.size() <= kTextsPerPass || !isOutOfMemory(error)) throw;
        return false;
    }
    return true;
}

std::vector<Message> EncodingCache::addMedia(RankPool& pool, std::vector<Sample>& samples,
                                             const Progress& progress) const {
    makeCacheFolder(m_folder);
    std::map<fs::path, FileMemo> checksums;
    for (const Sample& sample : samples) checksums.try_emplace(sample.dataset, sample.dataset, "checksums");
    std::vector<std::optional<Message>> failures(samples.size());
    std::atomic<std::int64_t> done = 0;
    // Each process needs every sample. Starting at different places shares the work out if they share a cache.
    const std::size_t offset = samples.size() * pool.processes().index() / pool.processes().count();
    const auto indexAt = [&](std::size_t turn) { return (turn + offset) % samples.size(); };
    RangeDecoder ranges;
    WorkAhead<std::optional<Decoded>> decoders(samples.size(), pool.size() + 1,
                                               [&](std::size_t turn) -> std::optional<Decoded> {
                                                   Sample& sample = samples[indexAt(turn)];
                                                   // What was encoded earlier in the run still serves, even if its clip
                                                   // has gone since.
                                                   if (const fs::path known = std::exchange(sample.cached, {});
                                                       known == mediaFile(sample) && isCacheEntryIntact(known))
                                                       return std::nullopt;
                                                   sample.content = contentOf(sample, checksums.at(sample.dataset));
                                                   if (isCacheEntryIntact(mediaFile(sample))) return std::nullopt;
                                                   return decodeSample(sample, *m_model, ranges);
                                               });
    pool.run([&](Rank& rank) {
        while (auto next = decoders.take()) {
            const std::size_t i = indexAt(next->first);
            Sample& sample = samples[i];
            rank.setActivity(sample.path.string());
            try {
                std::optional<Decoded> decoded = next->second.get();
                const fs::path file = mediaFile(sample);
                // Meanwhile the cache may have been cleared, or a copy of the clip encoded.
                if (!decoded && !fs::exists(file)) decoded = decodeSample(sample, *m_model, ranges);
                if (decoded && !isCacheEntryIntact(file)) encodeDecoded(file, *decoded, *m_model, m_type, rank);
                sample.cached = file;
            } catch (const InputError& error) {
                // The encoder's own file is at fault, not the sample.
                if (error.message().code.starts_with("onnx.")) throw;
                failures[i] =
                    Message{"sample_left_out", {{"path", sample.path.string()}, {"problems", error.message()}}};
            }
            progress(++done, std::ssize(samples));
        }
    });
    std::erase_if(samples, [](const Sample& sample) { return sample.cached.empty(); });
    std::vector<Message> warnings;
    for (const std::optional<Message>& failure : failures) {
        // The windows of one clip fail alike.
        if (failure && (warnings.empty() || warnings.back() != *failure)) warnings.push_back(*failure);
    }
    return warnings;
}

TensorMap EncodingCache::addStart(RankPool& pool, const Frames& picture, int frames) const {
    const std::string pixels = checksumOf(std::string(picture.rgb_THWC.begin(), picture.rgb_THWC.end()));
    const Json key{kCacheVersion, m_mediaIdentity, pixels, frames, picture.height, picture.width};
    const fs::path file = m_folder / ("start-" + checksumOf(key.dump()) + ".safetensors");
    makeCacheFolder(m_folder);
    pool.run([&](Rank& rank) {
        if (rank.index() != pool.firstRank() || isCacheEntryIntact(file)) return;
        rank.setActivity("start image");
        rank.onDeviceOrCpu([&](at::Device device) {
            saveCacheEntry(file, m_model->as<VideoModel>().encodeStart(picture, frames, {device, m_type}));
        });
    });
    return loadCacheEntry(file);
}

TensorMap EncodingCache::text(const std::string& text) const {
    return loadCacheEntry(textFile(text));
}

TensorMap EncodingCache::media(const Sample& sample) {
    return loadCacheEntry(sample.cached);
}

}  // namespace danlu
