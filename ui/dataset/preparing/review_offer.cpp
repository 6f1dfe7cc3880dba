#include "ui/dataset/preparing/review_offer.h"

#include <algorithm>

#include "app/preferences/language.h"
#include "dataset/quality/quality_flags.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

ItemGroup countedGroup(const DatasetModel& dataset, const QString& name, const DatasetRows::Filter& filter) {
    return {name, static_cast<int>(std::ranges::count_if(dataset.items(), filter)), filter};
}

}  // namespace

ReviewOffer::ReviewOffer(DatasetModel& dataset, std::function<void()> proofread, std::function<void()> showFlagged)
    : Banner("review-offer"),
      m_dataset(dataset),
      m_forDrafts(group(row(
          {button("proofread", Tr::tr("Proofread"), std::move(proofread)),
           button("confirm-drafts", Tr::tr("Confirm all"), [&dataset] { dataset.confirmDrafts(dataset.items()); })}))),
      m_forFlags(group(
          row({button("show-flagged", Tr::tr("Show flagged"), std::move(showFlagged)),
               button("exclude-flagged", Tr::tr("Exclude flagged"), [&dataset] { dataset.excludeFlagged(); })}))) {
    addButton(m_forDrafts);
    addButton(m_forFlags);
    connect(&dataset, &DatasetModel::scanChanged, this, &ReviewOffer::refresh);
    refresh();
}

void ReviewOffer::refresh() {
    const int drafts = draftGroup(m_dataset).count;
    const int flagged = flaggedGroup(m_dataset).count;
    m_forDrafts->setVisible(drafts > 0);
    m_forFlags->setVisible(flagged > 0);
    QStringList sentences;
    if (drafts > 0) sentences << Tr::tr("Drafts to proofread: %1.").arg(drafts);
    if (flagged > 0) sentences << Tr::tr("Flagged as poor or repeated: %1.").arg(flagged);
    setMessage(Tone::Info, sentences.join(' '));
}

ItemGroup draftGroup(const DatasetModel& dataset) {
    return countedGroup(dataset, Tr::tr("Drafts"), [](const DatasetItem& item) {
        return item.draft && !item.caption.empty() && !item.marks.excluded;
    });
}

ItemGroup flaggedGroup(const DatasetModel& dataset) {
    return countedGroup(dataset, Tr::tr("Flagged"), isFlaggedForQuality);
}

}  // namespace danlu
