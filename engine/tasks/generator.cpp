#include "tasks/generator.h"

#include "base/error.h"
#include "job/safekeeping.h"

namespace danlu {

void Generator::acceptFiles(const fs::path& output, const fs::path& noise, JobFile& /*settings*/) const {
    if (!noise.empty()) throw InputError("noise_unused");
    if (output.extension() != m_extension)
        throw InputError("sample_extension", {{"path", output.string()}, {"extension", m_extension}});
}

const Sample& firstStillThere(const SampleSet& samples) {
    const auto found = std::ranges::find_if(samples.training, nameIsTaken, &Sample::path);
    return found == samples.training.end() ? samples.training.front() : *found;
}

}  // namespace danlu
