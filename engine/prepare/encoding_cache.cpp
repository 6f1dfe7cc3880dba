#include "prepare/encoding_cache.h"

#include <algorithm>

#include "base/error.h"
#include "dataset/cache_folders.h"
#include "dataset/dataset.h"
#include "dataset/file_memo.h"
#include "dataset/media/range_decoder.h"
#include "nn/out_of_memory.h"
#include "prepare/cache_entry.h"
#include "prepare/work_ahead.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

constexpr int kCacheVersion = 2;

std::string contentOf(const Sample& sample, const MediaEncoding& encoding, FileMemo& checksums) {
    Json parts = encoding.cutOf(sample);
    parts.insert(parts.begin(), checksums.recall(sample.path, [&] { return checksumOfFile(sample.path); }));
    return checksumOf(toLine(parts));
}

/// The windows of one clip fail alike, and one warning is enough for them.
std::vector<Message> withoutRepeats(const std::vector<std::optional<Message>>& failures) {
    std::vector<Message> warnings;
    for (const std::optional<Message>& failure : failures) {
        if (failure && (warnings.empty() || warnings.back() != *failure)) warnings.push_back(*failure);
    }
    return warnings;
}

}  // namespace

EncodingCache::EncodingCache(fs::path folder, at::ScalarType type) : m_folder(std::move(folder)), m_type(type) {
    makeCacheFolder(m_folder);
}

fs::path EncodingCache::entry(const std::string& kind, Json key) const {
    key.insert(key.begin(), kCacheVersion);
    return m_folder / (kind + "-" + checksumOf(key.dump()) + ".safetensors");
}

fs::path EncodingCache::captionEntry(const CaptionEncoding& encoding, const std::string& caption) const {
    return entry("text", {encoding.identity, c10::toString(m_type), checksumOf(caption)});
}

void EncodingCache::addCaptions(RankPool& pool, const CaptionEncoding& encoding, std::vector<std::string> captions,
                                const Progress& progress) const {
    std::ranges::sort(captions);
    captions.erase(std::ranges::unique(captions).begin(), captions.end());
    std::erase_if(captions, [&](const std::string& each) { return isCacheEntryIntact(captionEntry(encoding, each)); });
    makeCacheFolder(m_folder);
    if (!captions.empty()) progress(0, std::ssize(captions));
    const std::size_t most = isAccelerator(pool.firstDevice()) ? encoding.mostInPass : kTextsPerPass;
    const std::size_t share = std::clamp<std::size_t>((captions.size() + pool.size() - 1) / pool.size(), 1, most);
    std::atomic<std::size_t> next = 0;
    std::atomic<std::int64_t> done = 0;
    pool.run([&](Rank& rank) {
        std::size_t fitting = share;
        for (std::size_t first = 0; (first = next.fetch_add(share)) < captions.size();) {
            auto rest = std::span(captions).subspan(first, std::min(share, captions.size() - first));
            while (!rest.empty()) {
                const auto batch = rest.first(std::min(fitting, rest.size()));
                if (!tryToEncode(encoding, batch, rank)) {
                    fitting = std::max(kTextsPerPass, batch.size() / 2);
                    continue;
                }
                rest = rest.subspan(batch.size());
                progress(done += std::ssize(batch), std::ssize(captions));
            }
        }
    });
}

bool EncodingCache::tryToEncode(const CaptionEncoding& encoding, std::span<const std::string> captions,
                                Rank& rank) const {
    const auto encode = [&](at::Device device) {
        const std::vector<TensorMap> encoded = encoding.encode(captions, {device, m_type});
        for (std::size_t i = 0; i < captions.size(); ++i)
            saveCacheEntry(captionEntry(encoding, captions[i]), encoded[i]);
    };
    rank.setActivity(captions.front());
    try {
        captions.size() > kTextsPerPass ? encode(rank.device) : rank.onDeviceOrCpu(encode);
    } catch (const c10::Error& error) {
        if (captions.size() <= kTextsPerPass || !isOutOfMemory(error)) throw;
        return false;
    }
    return true;
}

std::vector<Message> EncodingCache::addMedia(RankPool& pool, const MediaEncoding& encoding,
                                             std::vector<Sample>& samples, const Progress& progress) const {
    std::vector<Message> warnings = tryToAddMedia(pool, encoding, samples, progress);
    std::erase_if(samples, [](const Sample& sample) { return sample.cached.empty(); });
    return warnings;
}

std::vector<Message> EncodingCache::tryToAddMedia(RankPool& pool, const MediaEncoding& encoding,
                                                  std::vector<Sample>& samples, const Progress& progress) const {
    makeCacheFolder(m_folder);
    std::map<fs::path, FileMemo> checksums;
    for (const Sample& sample : samples) checksums.try_emplace(sample.dataset, sample.dataset, "checksums");
    const auto entryOf = [&](const Sample& sample) {
        return entry("media", {kDecodingVersion, encoding.identity, sample.content});
    };
    // Each process needs every sample. Starting at different places shares the work out if they share a cache.
    const std::size_t offset = samples.size() * pool.processes().index() / pool.processes().count();
    const auto indexAt = [&](std::size_t turn) { return (turn + offset) % samples.size(); };
    RangeDecoder ranges;
    const auto decodeIfMissing = [&](std::size_t turn) -> MediaEncoding::Encode {
        Sample& sample = samples[indexAt(turn)];
        // What was encoded earlier in the run still serves, even if its file has gone since.
        const fs::path known = std::exchange(sample.cached, {});
        if (known == entryOf(sample) && isCacheEntryIntact(known)) return {};
        sample.content = contentOf(sample, encoding, checksums.at(sample.dataset));
        if (isCacheEntryIntact(entryOf(sample))) return {};
        return encoding.decode(sample, ranges);
    };
    WorkAhead<MediaEncoding::Encode> decoders(samples.size(), pool.size() + 1, decodeIfMissing);

    std::vector<std::optional<Message>> failures(samples.size());
    std::atomic<std::int64_t> done = 0;
    pool.run([&](Rank& rank) {
        while (auto next = decoders.take()) {
            const std::size_t i = indexAt(next->first);
            Sample& sample = samples[i];
            rank.setActivity(sample.path.string());
            try {
                MediaEncoding::Encode encode = next->second.get();
                const fs::path file = entryOf(sample);
                // Meanwhile the cache may have been cleared, or a copy of the file encoded.
                if (!encode && !fs::exists(file)) encode = encoding.decode(sample, ranges);
                if (encode && !isCacheEntryIntact(file)) encode(rank, m_type, file);
                sample.cached = file;
            } catch (const InputError& error) {
                // The encoder's own file is at fault, not the sample.
                if (error.message().category() == MessageCategory::Encoder) throw;
                failures[i] =
                    Message{"sample_left_out", {{"path", sample.path.string()}, {"problems", error.message()}}};
            }
            progress(++done, std::ssize(samples));
        }
    });
    return withoutRepeats(failures);
}

TensorMap EncodingCache::recall(RankPool& pool, const std::string& kind, const Json& key,
                                const std::function<TensorMap(const Placement&)>& encode) const {
    const fs::path file = entry(kind, key);
    makeCacheFolder(m_folder);
    pool.run([&](Rank& rank) {
        if (rank.index() != pool.firstRank() || isCacheEntryIntact(file)) return;
        rank.setActivity(kind);
        rank.onDeviceOrCpu([&](at::Device device) { saveCacheEntry(file, encode({device, m_type})); });
    });
    return loadCacheEntry(file);
}

TensorMap EncodingCache::caption(const CaptionEncoding& encoding, const std::string& caption) const {
    return loadCacheEntry(captionEntry(encoding, caption));
}

TensorMap EncodingCache::media(const Sample& sample) {
    return loadCacheEntry(sample.cached);
}

}  // namespace danlu
