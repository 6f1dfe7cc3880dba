#pragma once

#include "app/host/engine_process.h"
#include "protocol/drafting.h"

namespace danlu {

/// What `danlu-cli transcribe`, `caption` or `mask` is to do.
struct DraftingRequest {
    DraftKind kind = DraftKind::Caption;
    /// A name or a folder; with an address, the name of a model there.
    QString model;
    bool needsDownload = false;
    /// Empty for a model on this computer.
    QString address;
    /// It lives only in memory, and reaches the engine through its environment.
    QString key;
    /// Empty to have the language of recordings detected.
    QString language;
    /// "style", "subject" or "motion"; empty for a plain description.
    QString goal;
    QString trigger;
    QString instruction;
    bool replaces = false;
    /// Keys of the job, as --set takes them.
    QStringList assignments;

    [[nodiscard]] EngineCall callFor(const fs::path& dataset, const QStringList& options) const;
    /// What must be refused before there is any call, whose arguments other users of the computer can see.
    [[nodiscard]] std::optional<Message> refusal() const;
};

QString commandOf(DraftKind kind);
/// What captions should leave out for a job with this `goal`.
QString captionGoalOf(const std::string& jobGoal);

}  // namespace danlu
