#include "app/workspace.h"

namespace danlu {

Workspace::Workspace(SoundDevice::Opener openSound) : sound(std::move(openSound)) {
    // A download may have brought the tokenizer that a dataset's captions wait for.
    for (DatasetModel* each : {&draft.dataset(), &dataset}) {
        QObject::connect(&models, &ModelLibrary::downloaded, &each->tokens(), &TokenCounter::retry);
        QObject::connect(&preparation, &Preparation::filesChanged, each, &DatasetModel::takeUpChanges);
    }
}

fs::path Workspace::submitDraft(const JobForm::Runner& run) {
    fs::path folder = fs::canonical(draft.form().write(run));
    // A job that was deleted from this place may still be listed.
    history.forget(folder);
    history.open(folder);
    preferences.setJobsFolder(draft.form().jobsFolder());
    queue.submit(folder);
    draft.form().startOver();
    return folder;
}

}  // namespace danlu
