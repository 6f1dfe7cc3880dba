#include "app/draft/job_form.h"
#include "app/format.h"
#include "job/safekeeping.h"

// The job files that a JobForm writes for a terminal or another machine.

namespace danlu {
namespace {

/// `folder` and the paths inside it become relative, so that they hold wherever the folder is copied.
std::string portableToml(const JobFile& job, const fs::path& folder) {
    const QString quoted = QString::fromStdString(toLine(folder.string()));
    QString text = QString::fromStdString(job.toToml());
    return text.replace(quoted, R"(".")").replace(quoted.chopped(1) + '/', "\"./").toStdString();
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
            files.emplace_back(m_sweep.empty() ? file : unusedName(folder / (file.stem().string() + values), ".toml"));
        writeFileAtomically(own, isWhatIf() ? portableToml(job, folder) : job.toToml());
    }
    return files;
}

}  // namespace danlu
