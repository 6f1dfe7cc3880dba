#include "ui/job/previews/preview_panel.h"

#include <QPainter>
#include <QStyledItemDelegate>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "job/course/stars.h"
#include "ui/job/job_charts.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr QSize kPictureTile(76, 88);
constexpr QSize kNumberTile(60, 28);
constexpr int kThumbnailSide = 128;
constexpr int kStepRole = Qt::UserRole;
constexpr int kThumbnailRole = Qt::UserRole + 1;
constexpr int kIsBestRole = Qt::UserRole + 2;
constexpr int kIsStarredRole = Qt::UserRole + 3;

class StripDelegate : public QStyledItemDelegate {
public:
    StripDelegate(QObject* parent, QSize tile) : QStyledItemDelegate(parent), m_tile(tile) {}

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return m_tile + QSize(space::kTiny, 0);
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const bool chosen = option.state.testFlag(QStyle::State_Selected);
        const QRect tile(option.rect.topLeft(), m_tile);
        const bool hasPicture = m_tile == kPictureTile;
        if (chosen) {
            drawPanel(*painter, tile, theme().wash(theme().accent, 0.08F), theme().accent);
        } else if (!hasPicture) {
            drawPanel(*painter, tile, Qt::transparent, theme().border);
        }
        const QRect picture(tile.topLeft() + QPoint(space::kSmall, space::kSmall), QSize(60, 60));
        drawPicture(*painter, picture.translated(0, -2), index.data(kThumbnailRole).value<QImage>());
        painter->setFont(fontFor(TextRole::Caption));
        painter->setPen(chosen ? theme().text : theme().muted);
        if (index.data(kIsBestRole).toBool()) painter->setPen(theme().info);
        const char* mark = index.data(kIsStarredRole).toBool() ? "★ " : index.data(kIsBestRole).toBool() ? "• " : "";
        painter->drawText(tile.adjusted(0, 0, 0, -2),
                          Qt::AlignHCenter | (hasPicture ? Qt::AlignBottom : Qt::AlignVCenter),
                          mark + index.data().toString());
    }

private:
    QSize m_tile;
};

}  // namespace

PreviewPanel::PreviewPanel(const JobMonitor& job, SoundDevice& sound)
    : m_job(job),
      m_submission(readSubmission(job.folder())),
      m_presentation(presentationOf(job.medium()).previews),
      m_first(m_presentation.makeView("first-preview", sound)),
      m_chosen(m_presentation.makeView("chosen-preview", sound)) {
    const QSize tile = m_presentation.hasThumbnails ? kPictureTile : kNumberTile;
    m_prompts->setObjectName("prompts");
    m_prompts->setAccessibleName(Tr::tr("Prompt"));
    m_prompts->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_strip->setObjectName("preview-steps");
    m_strip->setAccessibleName(Tr::tr("Previews"));
    m_strip->setItemDelegate(new StripDelegate(this, tile));
    m_strip->setFrameShape(QFrame::NoFrame);
    m_strip->setFlow(QListView::LeftToRight);
    m_strip->setHorizontalScrollMode(QListView::ScrollPerPixel);
    m_strip->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_strip->setFixedHeight(tile.height() + style()->pixelMetric(QStyle::PM_ScrollBarExtent));
    QBoxLayout* views = row({grow(m_first), grow(m_chosen)}, space::kMedium);
    if (m_presentation.hasReference) {
        m_reference = m_presentation.makeView("reference", sound);
        m_reference->setTitle(Tr::tr("Reference"), TextRole::Muted);
        views->setDirection(QBoxLayout::TopToBottom);
        views->setSpacing(space::kSmall);
        views->insertWidget(0, m_reference, 1);
    }
    m_content = group(column({grow(views), m_strip}));
    m_empty = emptyState(m_presentation.icon, Tr::tr("No previews yet"),
                         Tr::tr("The first one shows the model before training, so that you can see what it learns."));
    QLayout* header = row({label(Tr::tr("Previews"), TextRole::Heading), grow(m_prompts), m_star}, space::kMedium);
    setLayout(
        column({card(column({header, m_failure, grow(m_content), grow(m_empty)}, space::kMedium), space::kMedium)}));

    connect(m_prompts, &QComboBox::currentIndexChanged, this, [this] {
        listSteps(true);
        markSteps();
    });
    connect(m_strip, &QListWidget::currentRowChanged, this, &PreviewPanel::showPair);
    if (holdsJob(m_submission.parent)) {
        m_parent = std::make_unique<JobMonitor>(job.homeHost(), m_submission.parent);
        connect(m_parent.get(), &JobMonitor::changed, this, &PreviewPanel::showPair);
    }
    followJob(job, this, [this] { refresh(); });
}

void PreviewPanel::refresh() {
    const JobProgress& progress = m_job.progress();
    const bool any = !progress.previews.empty();
    m_prompts->setVisible(any);
    m_content->setVisible(any);
    m_empty->setVisible(!any);
    listPrompts();
    // A new run may have taken previews back.
    listSteps(std::exchange(m_runs, progress.runs) != progress.runs);
    markSteps();
    showPair();
}

void PreviewPanel::markSteps() {
    const auto best = m_job.progress().best(checkpointsOf(m_job.folder()));
    for (int index = 0; index < m_strip->count(); ++index) {
        QListWidgetItem* tile = m_strip->item(index);
        const bool isBest = best && tile->data(kStepRole) == best->step;
        tile->setData(kIsBestRole, isBest);
        tile->setData(kIsStarredRole, isStarred(m_job.folder().checkpoint(tile->data(kStepRole).toInt())));
        tile->setToolTip(isBest ? Tr::tr("Step %1 (lowest validation loss)").arg(best->step) : QString());
    }
}

const PreviewPanel::ByStep* PreviewPanel::chosenPreviews() const {
    const auto found = m_job.progress().previews.find(m_prompts->currentData().toInt());
    return found == m_job.progress().previews.end() ? nullptr : &found->second;
}

void PreviewPanel::listPrompts() {
    const QSignalBlocker quiet(m_prompts);
    for (const auto& [index, byStep] : m_job.progress().previews) {
        if (m_prompts->findData(index) < 0) m_prompts->addItem({}, index);
        m_prompts->setItemText(m_prompts->findData(index), byStep.rbegin()->second.prompt.simplified());
    }
}

void PreviewPanel::listSteps(bool afresh) {
    const bool following = m_strip->currentRow() == m_strip->count() - 1;
    const int picked = following ? 0 : m_strip->currentIndex().data(kStepRole).toInt();
    const QSignalBlocker quiet(m_strip);
    if (afresh) {
        m_thumbnails.cancel();
        m_strip->clear();
    }
    m_prompts->setToolTip(plainToolTip(m_prompts->currentText()));
    const ByStep* previews = chosenPreviews();
    if (previews == nullptr || std::ssize(*previews) <= m_strip->count()) return;

    for (auto entry = std::next(previews->begin(), m_strip->count()); entry != previews->end(); ++entry) {
        auto* tile = new QListWidgetItem(QString::number(entry->first), m_strip);
        tile->setData(kStepRole, entry->first);
        if (!m_presentation.hasThumbnails) continue;
        loadClip(m_thumbnails, entry->second.file, kThumbnailSide, 1,
                 [tile](const Clip& clip) { tile->setData(kThumbnailRole, clip.frames.value(0)); });
    }
    // The latest stays chosen as new ones come, until the user picks an earlier one.
    const auto place =
        following ? std::ssize(*previews) : std::distance(previews->begin(), previews->lower_bound(picked));
    m_strip->setCurrentRow(std::min(static_cast<int>(place), m_strip->count() - 1));
    showPair();
}

std::pair<ClipFile, QString> PreviewPanel::startingPoint(const ByStep& previews) const {
    const auto& [firstStep, first] = *previews.begin();
    if (m_parent && firstStep > m_submission.parentStep) {
        for (const auto& [index, byStep] : m_parent->progress().previews) {
            const auto found = std::make_reverse_iterator(byStep.upper_bound(m_submission.parentStep));
            if (found == byStep.rend() || found->second.prompt != first.prompt) continue;
            return {found->second.file, Tr::tr("Before the branch (step %1)").arg(found->first)};
        }
    }
    return {first.file, formatStep(firstStep)};
}

void PreviewPanel::showPair() {
    const ByStep* previews = chosenPreviews();
    const int step = m_strip->currentIndex().data(kStepRole).toInt();
    if (previews == nullptr || !previews->contains(step)) return;
    if (m_reference != nullptr) {
        const fs::path& reference = previews->at(step).reference;
        m_reference->setHidden(reference.empty());
        if (!reference.empty()) m_reference->play({reference});
    }
    m_star->follow(m_job.folder().checkpoint(step));
    const auto [start, startTitle] = startingPoint(*previews);
    const ClipFile& chosen = previews->at(step).file;
    const bool awaitsSecond =
        previews->size() == 1 && start == chosen && isActive(m_job.status()) && !m_presentation.hasSlider;
    m_first->setHidden(m_presentation.hasSlider || (previews->size() == 1 && start == chosen && !awaitsSecond));
    if (!m_first->isHidden()) m_first->play(start);
    m_first->setTitle(startTitle, TextRole::Muted);
    m_chosen->compareWith(start == chosen ? ClipFile() : start, startTitle);
    if (awaitsSecond) {
        m_chosen->play({.size = start.size});
        m_chosen->setTitle(Tr::tr("The next preview appears here"), TextRole::Muted);
    } else {
        m_chosen->play(chosen);
        m_chosen->setTitle(formatStep(step), TextRole::Strong);
    }
}

}  // namespace danlu
