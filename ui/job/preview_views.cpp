#include "ui/job/preview_views.h"

#include <QPainter>
#include <QPlainTextEdit>

#include "app/preferences/language.h"
#include "ui/widgets/clip_player.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/widgets/sound_player.h"

namespace danlu {
namespace {

/// A title over either the content or an empty frame with a hint.
class FramedView : public PreviewView {
public:
    FramedView(const char* name, QWidget* content) : m_content(content) {
        setObjectName(name);
        m_hint->setAlignment(Qt::AlignCenter);
        m_hint->setMargin(space::kMedium);
        setLayout(column({m_title, grow(m_content), grow(m_hint)}, space::kTiny));
        m_title->hide();
        m_content->hide();
    }

    void play(const ClipFile& file) override {
        if (std::exchange(m_path, file.path) == file.path) return;
        m_content->setHidden(m_path.empty());
        m_hint->setHidden(!m_path.empty());
        load(m_path);
        update();
    }

    void setTitle(const QString& title, TextRole role) override {
        setAccessibleName(title);
        m_title->setText(title);
        m_title->setFont(fontFor(role));
        setTextColor(*m_title, role == TextRole::Muted ? theme().muted : theme().text);
        m_title->show();
    }

    void setHint(const QString& hint) override { m_hint->setText(hint); }

protected:
    /// The path may be empty.
    virtual void load(const fs::path& file) = 0;

    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        if (m_path.empty()) drawPanel(painter, m_hint->geometry(), theme().wash(theme().text, 0.05F));
    }

private:
    fs::path m_path;
    QLabel* m_title = elidedLabel({});
    QLabel* m_hint = paragraph({}, TextRole::Caption);
    QWidget* m_content;
};

class SoundView : public FramedView {
public:
    explicit SoundView(const char* name, SoundPlayer* player = new SoundPlayer("sound", SoundPlayer::View::Spectrogram))
        : FramedView(name, player), m_player(player) {}

protected:
    void load(const fs::path& file) override { m_player->setSound(file); }

private:
    SoundPlayer* m_player;
};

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

}  // namespace

PreviewView* previewView(Medium medium, const char* name) {
    if (medium == Medium::Text) return new TextView(name);
    if (medium == Medium::Voice) return new SoundView(name);
    return new ClipPlayer(name);
}

}  // namespace danlu
