#include "ui/dataset/reading_offers.h"

#include <QInputDialog>

#include "app/format.h"
#include "app/preferences/language.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/text_files.h"
#include "ui/widgets/controls.h"

namespace danlu {
namespace {

/// None if the file cannot be read, which the scan reports.
std::vector<EncodingPreview> previewsOf(const fs::path& file) try {
    return previewEncodings(readFile(file));
} catch (const InputError&) {
    return {};
}

}  // namespace

EncodingOffer::EncodingOffer(DatasetModel& dataset) : Banner("encoding-offer"), m_dataset(dataset) {
    constexpr int kShownCharacters = 30;
    m_encodings->setObjectName("encoding-choice");
    m_encodings->setAccessibleName(Tr::tr("Text encoding"));
    m_encodings->setPlaceholderText(Tr::tr("Choose an encoding..."));
    m_encodings->setMinimumContentsLength(kShownCharacters);
    m_encodings->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    addButton(m_encodings);
    connect(m_encodings, &QComboBox::activated, this, [this](int index) {
        m_dataset.choose({{"data.encoding", m_encodings->itemData(index).toString().toStdString()}});
    });
    connect(&dataset, &DatasetModel::scanChanged, this, &EncodingOffer::refresh);
    refresh();
}

void EncodingOffer::refresh() {
    if (std::exchange(m_datasetPath, m_dataset.path()) != m_datasetPath) m_previewed.clear();
    const fs::path file = m_dataset.firstUndecodedFile();
    const QString chosen = QString::fromStdString(m_dataset.reading().encoding);
    if (!file.empty()) {
        preview(file);
        setMessage(Tone::Warning, Tr::tr("The encoding of %1 is not certain. Choose the one in which it reads right.")
                                      .arg(toQString(file.filename())));
    } else if (!m_previewed.empty() && !chosen.isEmpty()) {
        setMessage(Tone::Info, Tr::tr("Text that is not Unicode is read as %1.").arg(chosen));
    } else {
        clear();
    }
}

void EncodingOffer::preview(const fs::path& file) {
    if (std::exchange(m_previewed, file) == file) return;
    m_reader.cancel();
    m_reader.start([this, file](const Background::Task& task) {
        task.post([this, previews = previewsOf(file)] {
            m_encodings->clear();
            for (const auto& [name, text] : previews) {
                const QString encoding = QString::fromStdString(name);
                m_encodings->addItem(Tr::tr("%1: %2").arg(encoding, QString::fromStdString(text).simplified()),
                                     encoding);
            }
            m_encodings->setCurrentIndex(m_encodings->findData(QString::fromStdString(m_dataset.reading().encoding)));
        });
    });
}

CaptionOffer::CaptionOffer(DatasetModel& dataset) : Banner("caption-offer"), m_dataset(dataset) {
    addButton(
        m_oneForAll = button("default-caption", Tr::tr("One caption for all..."), [this] {
            bool isAccepted = false;
            const QString caption = QInputDialog::getText(
                window(), Tr::tr("Caption for items without one"),
                Tr::tr("A trigger word, for example. Left empty, they train without a caption. No file is changed."),
                QLineEdit::Normal, QString::fromStdString(m_dataset.reading().caption.value_or("")), &isAccepted);
            if (isAccepted) m_dataset.choose({{"data.caption", caption.trimmed().toStdString()}});
        }));
    connect(&dataset, &DatasetModel::scanChanged, this, &CaptionOffer::refresh);
    refresh();
}

void CaptionOffer::refresh() {
    const auto& leftOut = m_dataset.summary().leftOut;
    const std::optional<std::string> caption = m_dataset.reading().caption;
    const auto untranscribed = leftOut.find(ProblemKind::NoTranscript);
    m_oneForAll->setVisible(untranscribed == leftOut.end());
    const auto isCaptionedForIt = [](const DatasetItem& item) { return item.usable && item.defaultCaption; };
    if (const auto missing = leftOut.find(ProblemKind::NoCaption); missing != leftOut.end() && !caption) {
        setMessage(Tone::Warning,
                   Tr::tr("Left out for lack of a caption: %1. Prepare this dataset to have them written.")
                       .arg(missing->second));
    } else if (untranscribed != leftOut.end() && m_dataset.summary().needingSplit == 0) {
        setMessage(Tone::Warning,
                   Tr::tr("Left out for lack of a transcript: %1. Prepare this dataset to have them written.")
                       .arg(untranscribed->second));
    } else if (caption && std::ranges::any_of(m_dataset.items(), isCaptionedForIt)) {
        setMessage(Tone::Info,
                   caption->empty()
                       ? Tr::tr("Items without a caption train with an empty one.")
                       : Tr::tr("Items without a caption train as: %1").arg(QString::fromStdString(*caption)));
    } else {
        clear();
    }
}

}  // namespace danlu
