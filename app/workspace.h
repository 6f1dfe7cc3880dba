#pragma once

#include "app/dataset/dataset_model.h"
#include "app/dataset/preparation.h"
#include "app/draft/job_draft.h"
#include "app/draft/saved/draft_store.h"
#include "app/draft/saved/presets.h"
#include "app/history/awaited_models.h"
#include "app/history/job_queue.h"
#include "app/host/local_host.h"
#include "app/jobs/exports.h"
#include "app/jobs/trials.h"
#include "app/machines/job_moves.h"
#include "app/machines/shutdowns.h"
#include "app/model_library.h"
#include "app/playback/sound_device.h"
#include "app/preferences/preferences.h"

namespace danlu {

/// All of the window's state. Pages only show it, so they can be dropped and built again in another language.
struct Workspace {
    explicit Workspace(SoundDevice::Opener openSound = openDefaultOutput);

    /// Makes the draft's job folders, starts or queues the jobs, and empties the draft. Returns the first folder.
    /// Throws Error.
    fs::path submitDraft(const JobForm::Runner& run);

    LocalHost host;
    SoundDevice sound;
    Preferences preferences;
    Machines machines{machinesFolder(), true};
    JobHistory history{host, historyFile(), &machines};
    JobQueue queue{history, queueLockFile()};
    Trials trials;
    Exports exports;
    ModelLibrary models{host, preferences};
    AwaitedModels awaitedModels{queue, models};
    Shutdowns shutdowns{machines, history};
    JobMoves moves{machines, history, queue, models};
    /// The job page's tab, or -1 for the one that suits the job, and the step that it compares with the latest.
    int jobTab = 0;
    int comparedStep = 0;
    JobDraft draft{host, models, machines, preferences.jobsFolder()};
    DraftStore draftStore{draft.form(), dataFolder() / "draft.json"};
    Presets presets{dataFolder() / "presets"};
    /// The one on the dataset page. The draft has its own.
    DatasetModel dataset{host};
    Preparation preparation{history, queue, models};
};

}  // namespace danlu
