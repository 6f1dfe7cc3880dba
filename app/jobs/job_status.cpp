#include "app/jobs/job_status.h"

#include "app/preferences/language.h"

namespace danlu {

QString statusName(JobStatus status) {
    switch (status) {
        case JobStatus::NotStarted:
            return Tr::tr("Not started");
        case JobStatus::Starting:
            return Tr::tr("Starting");
        case JobStatus::Running:
            return Tr::tr("Running");
        case JobStatus::Stopping:
            return Tr::tr("Pausing");
        case JobStatus::Stopped:
            return Tr::tr("Paused");
        case JobStatus::Interrupted:
            return Tr::tr("Interrupted");
        case JobStatus::Failed:
            return Tr::tr("Failed");
        case JobStatus::Finished:
            return Tr::tr("Finished");
        case JobStatus::Missing:
            return Tr::tr("Folder missing");
        case JobStatus::Queued:
            return Tr::tr("Queued");
        case JobStatus::Loading:
            return Tr::tr("Loading");
    }
    return {};
}

}  // namespace danlu
