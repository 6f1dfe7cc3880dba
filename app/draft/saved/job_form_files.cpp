#include "app/draft/job_form.h"
#include "app/format.h"
#include "job/safekeeping.h"

// The job files that a JobForm writes for a terminal or another machine.

namespace danlu {
namespace {

/// Paths inside `folder` become relative, so that they hold wherever the folder is copied.
std::string portableToml(const JobFile& job, const fs::path& folder) {
    std::string start = toLine((folder / "").string());
    start.pop_back();
    return QString::fromStdString(job.toToml()).replace(QString::fromStdString(start), "\"./").toStdString();
}

fs::path freeFile(const fs::path& folder, const std::string& stem) {
    fs::path file = folder / (stem + ".toml");
    for (int number = 2; nameIsTaken(file); ++number) file = folder / (stem + "-" + std::to_string(number) + ".toml");
    return file;
}

}  // namespace

std::vector<fs::path> JobForm::saveAs(const fs::path& file) const {
    const fs::path folder = fs::absolute(file).parent_path();
    JobFile common = m_job;
    common.set("version", kJobFileVersion);
    common.erase("train.finish_by");
    if (isWhatIf()) {
        // Cards that were only planned for would stop the job on the machine that has them.
        for (const char* key : {"parallel.devices", "parallel.host_memory"}) common.erase(key);
        // That machine does not have this one's folder for jobs.
        common.set("output", (folder / "runs" / path("output").filename()).string());
    }
    const std::size_t commonLength = common.at("output").get<std::string>().size();
    std::vector<fs::path> files;
    for (const JobFile& job : variationsOf(common, m_sweep)) {
        const std::string values = job.at("output").get<std::string>().substr(commonLength);
        const fs::path& own =
            files.emplace_back(m_sweep.empty() ? file : freeFile(folder, file.stem().string() + values));
        writeFileAtomically(own, isWhatIf() ? portableToml(job, folder) : job.toToml());
    }
    return files;
}

}  // namespace danlu
