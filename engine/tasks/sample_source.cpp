#include "tasks/sample_source.h"

#include <algorithm>
#include <fstream>
#include <ranges>

#include "base/error.h"

namespace danlu {

std::string SampleSource::contentMark(const Sample& sample) const {
    // The size and a page from the middle tell files apart without reading all of them.
    std::error_code gone;
    const std::uintmax_t bytes = fs::file_size(sample.path, gone);
    std::string middle(4096, '\0');
    std::ifstream(sample.path, std::ios::binary)
        .seekg(static_cast<std::streamoff>(bytes / 2))
        .read(middle.data(), std::ssize(middle));
    return std::to_string(bytes) + middle;
}

void encodeMedia(SampleSet& set, const MediaEncoding& encoding, const EncodingContext& context) {
    std::vector<Message> failures;
    for (std::vector<Sample>* samples : {&set.validation, &set.training}) {
        failures = context.cache.addMedia(*context.pool, encoding, *samples, context.mediaProgress);
        std::ranges::for_each(failures, context.warn);
    }
    requireSamplesToTeach(set, failures, context);
}

void requireSamplesToTeach(const SampleSet& set, const std::vector<Message>& failures, const EncodingContext& context) {
    if (set.epochLength() > 0) return;
    throw InputError("dataset_all_unusable", {{"path", context.job->data.front().path.string()},
                                              {"problems", failures.front().arguments["problems"]}});
}

std::string nominalCaption(int words) {
    std::string caption;
    for (int word = 0; word < words; ++word) caption += "a ";
    return caption;
}

int largestThat(int fallback, int most, const std::function<bool(int)>& holds) {
    const auto numbers = std::views::iota(fallback + 1, std::max(fallback, most) + 1);
    return fallback + static_cast<int>(std::ranges::partition_point(numbers, holds) - numbers.begin());
}

}  // namespace danlu
