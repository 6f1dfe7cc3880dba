#include "app/workspace.h"

#include "app/format.h"
#include "app/jobs/submission.h"
#include "base/error.h"

namespace danlu {
namespace {

/// What the draft's jobs have in common.
Submission submissionOf(JobDraft& draft) {
    const JobForm& form = draft.form();
    Submission shared{.downloads = draft.missingDownloads()};
    if (!shared.downloads.empty()) shared.downloadsEnd = eventTime() + draft.downloadSeconds();
    if (!form.sweep().empty()) {
        shared.group = newGroupId();
        shared.groupTitle = toQString(form.path("output").filename());
    }
    if (const std::optional<JobForm::Origin> origin = form.origin()) {
        shared.parent = origin->checkpoint.parent_path().parent_path();
        shared.parentStep = origin->step;
    }
    return shared;
}

}  // namespace

Workspace::Workspace(SoundDevice::Opener openSound) : sound(std::move(openSound)) {
    // A download may have brought the tokenizer that a dataset's captions wait for.
    for (DatasetModel* each : {&draft.dataset(), &dataset}) {
        QObject::connect(&models, &ModelLibrary::downloaded, &each->tokens(), &TokenCounter::retry);
        QObject::connect(&preparation, &Preparation::filesChanged, each, &DatasetModel::takeUpChanges);
    }
}

fs::path Workspace::submitDraft(const JobForm::Runner& run) {
    Submission submission = submissionOf(draft);
    ListedMachine* machine = draft.machine();
    if (machine == nullptr && !draft.form().machine().isEmpty()) throw InputError("machine_gone");
    std::vector<fs::path> folders;
    for (const JobDraft::Member& member : draft.members()) {
        const fs::path& folder = folders.emplace_back(fs::canonical(draft.form().write(member.job, run)));
        submission.seconds = member.secondsWithoutDeadline;
        submission.stepsPerEpoch = member.stepsPerEpoch;
        writeSubmission(JobFolder(folder), submission);
        if (machine != nullptr)
            remote::assignMachine(JobFolder(folder), machine->id().toStdString(), machine->name().toStdString());
        // A job that was deleted from this place may still be listed.
        history.forget(folder);
        history.open(folder);
    }
    preferences.setJobsFolder(draft.form().jobsFolder());
    if (machine != nullptr && draft.form().shutsDown()) shutdowns.request(*machine, true);
    folders.size() == 1 ? queue.submit(folders.front()) : queue.submitTogether(folders);
    draft.form().startOver();
    draft.form().forgetDiscarded();
    return folders.front();
}

}  // namespace danlu
