#include <QLocale>
#include <QPlainTextEdit>

#include "app/preferences/language.h"
#include "ui/media/framed_view.h"
#include "ui/media/presentation.h"
#include "ui/media/text/conversation_panel.h"

namespace danlu {
namespace {

class TextView : public FramedView {
public:
    explicit TextView(const char* name, QPlainTextEdit* pane = new QPlainTextEdit)
        : FramedView(name, pane), m_pane(pane) {
        pane->setAccessibleName(Tr::tr("The model's reply"));
        pane->setReadOnly(true);
        pane->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
        pane->setTabChangesFocus(true);
    }

protected:
    void load(const fs::path& file) override {
        const std::optional<QString> text = file.empty() ? std::nullopt : readPreviewText(file);
        m_pane->setPlaceholderText(text ? Tr::tr("The reply is empty.") : Tr::tr("This preview's file is gone."));
        m_pane->setPlainText(text.value_or(QString()));
    }

private:
    QPlainTextEdit* m_pane;
};

QString describeTexts(const DatasetSummary& summary, const DataSource& /*source*/) {
    QStringList parts;
    if (summary.conversations > 0) parts << Tr::tr("Conversations: %1").arg(summary.conversations);
    if (summary.documents > 0) parts << Tr::tr("Documents: %1").arg(summary.documents);
    return (parts << Tr::tr("%1 characters").arg(QLocale().toString(qlonglong{summary.characters}))).join(" · ");
}

DatasetPresentation textsInBrowser() {
    using enum DatasetRows::Column;
    return {.invitation = {.icon = "folder",
                           .title = Tr::tr("Drop conversations or documents here"),
                           .hint = Tr::tr("Use a chat or Alpaca file in JSON or JSONL, or a folder of .txt files. Your "
                                          "texts are never changed.")},
            .describe = describeTexts,
            .makePanel = [](DatasetModel& dataset, SoundDevice&) { return new ConversationPanel(dataset); },
            .searchHint = Tr::tr("Search the texts"),
            .table = {.columns = {{Name, 132}, {Status, 124}, {Caption, 200}, {Messages, 92}, {Characters, 100}},
                      .captionTitle = Tr::tr("Beginning"),
                      .widensCaption = true}};
}

void loadTextCell(Background& /*background*/, const ClipFile& file, QSize /*size*/,
                  const std::function<void(const PreviewCell&)>& receive) {
    constexpr int kMostLetters = 200;
    receive({.text = readPreviewText(file.path).value_or(QString()).simplified().left(kMostLetters)});
}

}  // namespace

MediumPresentation textPresentation() {
    return {.name = Tr::tr("Text"),
            .dataset = textsInBrowser(),
            .wizard = {.aboutOwnModel = Tr::tr("A language model's folder in Hugging Face's format."),
                       .essentialKeys = {"data.max_tokens", "train.method", "train.lora_rank", "train.learning_rate",
                                         "train.batch", "train.epochs", "train.steps", "preview.prompts"},
                       .misfitAdvice = Tr::tr("This job does not fit. Try a LoRA, or more devices."),
                       .itemsName = Tr::tr("Conversations and documents")},
            .previews = {.icon = "lines",
                         .makeView = [](const char* name, SoundDevice&) { return new TextView(name); },
                         .loadCell = loadTextCell,
                         .gridHint = Tr::tr("All previews start from the same seed. Choose one to bring it up below.")},
            .results = {.offersMerging = true, .mayHaveAccuracy = true}};
}

}  // namespace danlu
