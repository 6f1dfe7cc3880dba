#include "ui/job/previews/preview_grid.h"

#include <QHeaderView>
#include <QPainter>
#include <QScrollBar>
#include <QSlider>
#include <QStyledItemDelegate>
#include <QTextLayout>
#include <chrono>

#include "app/format.h"
#include "app/preferences/language.h"
#include "job/course/stars.h"
#include "ui/job/job_charts.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kCellWidth = 168;
constexpr int kLowestRow = 88;
constexpr int kPromptWidth = 160;
constexpr std::chrono::milliseconds kGridTick{40};

/// Wraps the text, and ends the last line that fits with an ellipsis if there is more.
void drawWrapped(QPainter& painter, const QRect& area, const QString& text, Qt::Alignment alignment) {
    const QFontMetrics metrics = painter.fontMetrics();
    const int mostLines = std::max(1, area.height() / metrics.lineSpacing());
    QTextLayout layout(text, painter.font());
    QTextOption wrapping;
    wrapping.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    layout.setTextOption(wrapping);
    QStringList lines;
    layout.beginLayout();
    for (QTextLine line = layout.createLine(); line.isValid() && lines.size() < mostLines; line = layout.createLine()) {
        line.setLineWidth(area.width());
        lines << (lines.size() + 1 < mostLines
                      ? text.mid(line.textStart(), line.textLength())
                      : metrics.elidedText(text.mid(line.textStart()), Qt::ElideRight, area.width()));
    }
    layout.endLayout();
    painter.drawText(area, static_cast<int>(alignment), lines.join('\n'));
}

class FrameDelegate : public QStyledItemDelegate {
public:
    explicit FrameDelegate(PreviewGrid* grid) : QStyledItemDelegate(grid), m_grid(grid) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const QRect area = option.rect.marginsRemoved({space::kTiny, space::kTiny, space::kTiny, space::kTiny});
        const QImage frame = m_grid->frameAt(index);
        if (frame.isNull()) drawPanel(*painter, area, theme().wash(theme().text, 0.04F));
        drawPicture(*painter, area, frame);
        painter->setFont(fontFor(TextRole::Caption));
        painter->setPen(theme().text);
        drawWrapped(*painter, area.marginsRemoved({space::kSmall, space::kTiny, space::kSmall, space::kTiny}),
                    m_grid->textAt(index), Qt::AlignTop);
        if (option.state.testAnyFlags(QStyle::State_HasFocus | QStyle::State_Selected))
            drawPanel(*painter, option.rect, Qt::transparent, theme().accent);
    }

private:
    PreviewGrid* m_grid;
};

/// Prompts are long, so they wrap.
class PromptHeader : public QHeaderView {
public:
    explicit PromptHeader(QWidget* parent) : QHeaderView(Qt::Vertical, parent) { setFixedWidth(kPromptWidth); }

protected:
    void paintSection(QPainter* painter, const QRect& rect, int section) const override {
        painter->fillRect(rect, theme().card);
        painter->setFont(fontFor(TextRole::Caption));
        painter->setPen(theme().text);
        drawWrapped(*painter, rect.adjusted(space::kTiny, space::kTiny, -space::kSmall, -space::kTiny),
                    model()->headerData(section, Qt::Vertical).toString().simplified(), Qt::AlignVCenter);
    }
};

}  // namespace

PreviewGrid::PreviewGrid(const JobMonitor& job, SoundDevice& sound)
    : m_job(job), m_device(sound), m_presentation(presentationOf(job.medium()).previews) {
    setObjectName("preview-grid");
    m_sound = new SoundSwitch(*this, sound);
    m_sound->setParent(viewport());
    setAccessibleName(Tr::tr("Previews"));
    setItemDelegate(new FrameDelegate(this));
    setVerticalHeader(new PromptHeader(this));
    setFrameShape(QFrame::NoFrame);
    setShowGrid(false);
    setCornerButtonEnabled(false);
    setTabKeyNavigation(false);
    setEditTriggers(NoEditTriggers);
    setSelectionMode(m_presentation.gridSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    setVerticalScrollMode(ScrollPerPixel);
    horizontalHeader()->setDefaultSectionSize(kCellWidth);
    connect(this, &QTableWidget::cellActivated, this, [this](int row, int column) {
        if (m_previews.contains({row, column})) openInDesktop(previewAt(row, column).file.path);
    });
    auto* clock = new QTimer(this);
    connect(clock, &QTimer::timeout, this, &PreviewGrid::tick);
    clock->start(kGridTick);
    followJob(job, this, [this] { refresh(); });
}

void PreviewGrid::refresh() {
    // By their words, since the user may change the prompts in mid-run.
    QStringList prompts;
    std::map<int, int> columns;
    for (const auto& [index, byStep] : m_job.progress().previews) {
        for (const auto& [step, preview] : byStep) {
            if (!prompts.contains(preview.prompt)) prompts << preview.prompt;
            columns[step] = 0;
        }
    }
    QStringList titles;
    for (auto& [step, column] : columns) {
        column = static_cast<int>(titles.size());
        titles << (isStarred(m_job.folder().checkpoint(step)) ? "★ " : "") + formatStep(step);
    }
    std::map<Cell, JobProgress::Preview> previews;
    for (const auto& [index, byStep] : m_job.progress().previews) {
        for (const auto& [step, preview] : byStep)
            previews[{static_cast<int>(prompts.indexOf(preview.prompt)), columns.at(step)}] = preview;
    }
    if (previews == m_previews && m_runs == m_job.progress().runs) return;
    m_runs = m_job.progress().runs;
    m_previews = std::move(previews);
    m_background.cancel();
    m_loaded.clear();
    setRowCount(static_cast<int>(prompts.size()));
    setColumnCount(static_cast<int>(titles.size()));
    setVerticalHeaderLabels(prompts);
    setHorizontalHeaderLabels(titles);
    sizeRows();
}

void PreviewGrid::setCellWidth(int pixels) {
    horizontalHeader()->setDefaultSectionSize(pixels);
    m_background.cancel();
    m_loaded.clear();
    sizeRows();
}

void PreviewGrid::sizeRows() {
    if (m_previews.empty()) return;
    const int side = horizontalHeader()->defaultSectionSize();
    const QSize shape = m_previews.begin()->second.file.size.scaled(side, 2 * side, Qt::KeepAspectRatio);
    const QFontMetrics metrics(fontFor(TextRole::Caption));
    for (int row = 0; row < rowCount(); ++row) {
        // A row without pictures grows for a long prompt.
        const QRect words = metrics.boundingRect({0, 0, kPromptWidth - space::kMedium, 0}, Qt::TextWordWrap,
                                                 verticalHeaderItem(row)->text());
        const int wanted =
            m_presentation.playsInCells ? shape.height() : std::min(words.height() + space::kLarge, 2 * kLowestRow);
        setRowHeight(row, std::max(wanted, kLowestRow));
    }
}

void PreviewGrid::tick() {
    for (const auto& [cell, preview] : m_previews) {
        if (!visualRect(model()->index(cell.first, cell.second)).intersects(viewport()->rect())) {
            m_loaded.erase(cell);
        } else if (m_loaded.try_emplace(cell).second) {
            const QSize room(columnWidth(cell.second) - space::kSmall, rowHeight(cell.first) - space::kSmall);
            m_presentation.loadCell(m_background, preview.file, room * devicePixelRatio(),
                                    [this, place = cell](const PreviewCell& loaded) {
                                        m_loaded[place] = loaded;
                                        viewport()->update();
                                    });
        }
    }
    followSound();
    m_now = m_device.loopSeconds();
    if (std::ranges::any_of(m_loaded, [](const auto& entry) { return entry.second.clip.frames.size() > 1; }))
        viewport()->update();
}

void PreviewGrid::followSound() {
    const auto hasSound = [](const auto& entry) { return entry.second.clip.hasSound; };
    const auto heard = currentIndex().isValid() ? m_loaded.find({currentRow(), currentColumn()})
                                                : std::ranges::find_if(m_loaded, hasSound);
    m_sound->setVisible(heard != m_loaded.end() && hasSound(*heard));
    if (m_sound->isHidden()) return;
    const auto [row, column] = heard->first;
    const Clip& clip = heard->second.clip;
    m_sound->placeIn(visualRect(model()->index(row, column)).adjusted(0, 0, -space::kTiny, -space::kTiny));
    m_sound->leadLoop(previewAt(row, column).file.path, clip, frameOf(clip));
}

qsizetype PreviewGrid::frameOf(const Clip& clip) const {
    return static_cast<qsizetype>(m_now * clip.fps) % clip.frames.size();
}

QString PreviewGrid::textAt(const QModelIndex& index) const {
    const auto found = m_loaded.find({index.row(), index.column()});
    return found == m_loaded.end() ? QString() : found->second.text;
}

JobProgress::Preview PreviewGrid::previewAt(int row, int column) const {
    const auto found = m_previews.find({row, column});
    return found == m_previews.end() ? JobProgress::Preview() : found->second;
}

QImage PreviewGrid::frameAt(const QModelIndex& index) const {
    const auto found = m_loaded.find({index.row(), index.column()});
    if (found == m_loaded.end() || found->second.clip.frames.isEmpty()) return {};
    const Clip& clip = found->second.clip;
    return clip.frames.at(frameOf(clip));
}

QWidget* previewBoard(const JobMonitor& job, SoundDevice& sound, QWidget* action) {
    auto* grid = new PreviewGrid(job, sound);
    const PreviewPresentation presentation = presentationOf(job.medium()).previews;
    QBoxLayout* header = row({grow(elidedLabel(presentation.gridHint, TextRole::Muted)), action}, space::kMedium);
    if (presentation.playsInCells) {
        auto* zoom = new QSlider(Qt::Horizontal);
        zoom->setObjectName("grid-zoom");
        zoom->setAccessibleName(Tr::tr("Size of the previews"));
        zoom->setToolTip(zoom->accessibleName());
        zoom->setFixedWidth(120);
        zoom->setRange(96, 480);
        zoom->setSingleStep(24);
        zoom->setValue(kCellWidth);
        QObject::connect(zoom, &QSlider::valueChanged, grid, &PreviewGrid::setCellWidth);
        header->insertWidget(1, zoom);
    }
    if (!presentation.hasPlayerBelowGrid) return card(column({header, grow(grid)}), space::kMedium);
    PreviewView* reference = presentation.hasReference ? presentation.makeView("reference", sound) : nullptr;
    PreviewView* chosen = presentation.makeView("chosen-preview", sound);
    QBoxLayout* views = row({grow(chosen)}, space::kLarge);
    if (reference != nullptr) {
        reference->setTitle(Tr::tr("Reference"), TextRole::Muted);
        views->insertWidget(0, reference, 1);
    }
    const auto present = [=](int row, int column) {
        const JobProgress::Preview preview = grid->previewAt(row, column);
        chosen->play(preview.file);
        chosen->setTitle(column < 0 ? Tr::tr("No previews yet") : grid->horizontalHeaderItem(column)->text(),
                         TextRole::Strong);
        if (reference != nullptr) reference->play({preview.reference});
        chosen->compareWith(column > 0 ? grid->previewAt(row, 0).file : ClipFile(),
                            column > 0 ? grid->horizontalHeaderItem(0)->text() : QString());
    };
    QObject::connect(grid, &QTableWidget::currentCellChanged, chosen, present);
    followJob(job, grid, [=] {
        if (!grid->currentIndex().isValid()) grid->setCurrentCell(0, grid->columnCount() - 1);
        present(grid->currentRow(), grid->currentColumn());
    });
    QBoxLayout* both = column({grow(grid, 3), grow(views, 2)}, space::kMedium);
    if (presentation.hasSlider) both->setDirection(QBoxLayout::LeftToRight);
    return card(column({header, grow(both)}), space::kMedium);
}

}  // namespace danlu
