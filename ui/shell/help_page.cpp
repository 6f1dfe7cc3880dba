#include "ui/shell/help_page.h"

#include <QDesktopServices>
#include <QListWidget>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>
#include <algorithm>

#include "app/format.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "job/safekeeping.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kManualPictureWidth = 680;

fs::path manualFolder(Language language) {
    const fs::path inCheckout = resourceFolder().parent_path() / "docs";
    const fs::path docs = nameIsTaken(inCheckout) ? inCheckout : programFolder() / "../../../share/doc/danlu/docs";
    return (language == Language::Chinese ? docs / "zh-CN" : docs).lexically_normal();
}

/// The walk-throughs come first.
std::vector<fs::path> manualPages(const fs::path& folder) {
    std::vector<fs::path> pages = visibleFilesIn(folder);
    std::erase_if(pages, [](const fs::path& name) { return name.has_parent_path() || name.extension() != ".md"; });
    const std::vector<fs::path> first{"video-lora.md", "images.md", "voice.md",          "text.md",
                                      "remote.md",     "window.md", "troubleshooting.md"};
    std::ranges::sort(pages, {}, [&](const fs::path& name) { return std::pair(std::ranges::find(first, name), name); });
    return pages;
}

class ManualView : public QTextBrowser {
public:
    ManualView() {
        setObjectName("manual");
        setAccessibleName(Tr::tr("Help"));
        setFrameShape(QFrame::NoFrame);
        setOpenLinks(false);
        document()->setDocumentMargin(space::kMedium);
        connect(this, &QTextBrowser::sourceChanged, this, [this] { dress(); });
        connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
            const QUrl target = source().resolved(link);
            const bool isPage = target.isLocalFile() && target.path().endsWith(".md");
            isPage ? setSource(target) : static_cast<void>(QDesktopServices::openUrl(target));
        });
    }

    QVariant loadResource(int type, const QUrl& name) override {
        if (type != QTextDocument::ImageResource) return QTextBrowser::loadResource(type, name);
        QImage picture(source().resolved(name).toLocalFile());
        picture.setDevicePixelRatio(devicePixelRatio());
        const auto widest = static_cast<int>(kManualPictureWidth * devicePixelRatio());
        return picture.width() > widest ? picture.scaledToWidth(widest, Qt::SmoothTransformation) : picture;
    }

private:
    /// Qt's Markdown comes with cramped tables and headings, and with code that does not wrap.
    void dress() {
        for (QTextFrame* frame : document()->rootFrame()->childFrames()) {
            auto* table = qobject_cast<QTextTable*>(frame);
            if (table == nullptr) continue;
            QTextTableFormat format = table->format();
            format.setBorderCollapse(true);
            format.setBorder(1);
            format.setBorderBrush(theme().border);
            format.setCellSpacing(0);
            format.setCellPadding(6);
            table->setFormat(format);
        }
        for (QTextBlock block = document()->begin().next(); block.isValid(); block = block.next()) {
            QTextBlockFormat format = block.blockFormat();
            if (format.headingLevel() == 0 && !format.nonBreakableLines()) continue;
            format.setNonBreakableLines(false);
            if (format.headingLevel() > 0) {
                format.setTopMargin(space::kLarge);
                format.setBottomMargin(space::kSmall);
            }
            QTextCursor(block).setBlockFormat(format);
        }
    }
};

}  // namespace

QWidget* helpPage(Language language) {
    const fs::path folder = manualFolder(language);
    auto* view = new ManualView;
    auto* topics = new QListWidget;
    topics->setObjectName("topics");
    topics->setAccessibleName(Tr::tr("Topics"));
    topics->setFrameShape(QFrame::NoFrame);
    topics->setFixedWidth(220);
    topics->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    for (const fs::path& name : manualPages(folder)) {
        QFile file(toQString(folder / name));
        if (!file.open(QFile::ReadOnly)) continue;
        auto* topic = new QListWidgetItem(QString::fromUtf8(file.readLine()).mid(1).trimmed(), topics);
        topic->setData(Qt::UserRole, QUrl::fromLocalFile(file.fileName()));
        topic->setSizeHint({0, kControlHeight - space::kTiny});
    }
    const auto open = [view](const QListWidgetItem* topic) {
        if (topic != nullptr) view->setSource(topic->data(Qt::UserRole).toUrl());
    };
    QObject::connect(topics, &QListWidget::currentItemChanged, view, open);
    QObject::connect(topics, &QListWidget::itemClicked, view, open);
    topics->setCurrentRow(0);
    if (topics->count() == 0)
        view->setPlainText(Tr::tr("The manual is not in %1. Install Danlu again.").arg(formatPath(folder)));
    auto* page = new QWidget;
    layOutPage(*page, {label(Tr::tr("Help"), TextRole::Title),
                       grow(row({card(column({topics}), space::kSmall), grow(card(column({view}), space::kSmall))},
                                space::kMedium))});
    return page;
}

}  // namespace danlu
