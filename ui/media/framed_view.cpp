#include "ui/media/framed_view.h"

#include <QPainter>

#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

FramedView::FramedView(const char* name, QWidget* content)
    : m_title(elidedLabel({})), m_hint(paragraph({}, TextRole::Caption)), m_content(content) {
    setObjectName(name);
    m_hint->setAlignment(Qt::AlignCenter);
    m_hint->setMargin(space::kMedium);
    setLayout(column({m_title, grow(m_content), grow(m_hint)}, space::kTiny));
    m_title->hide();
    m_content->hide();
}

void FramedView::play(const ClipFile& file) {
    if (std::exchange(m_path, file.path) == file.path) return;
    m_content->setHidden(m_path.empty());
    m_hint->setHidden(!m_path.empty());
    load(m_path);
    update();
}

void FramedView::setTitle(const QString& title, TextRole role) {
    setAccessibleName(title);
    m_title->setText(title);
    m_title->setFont(fontFor(role));
    setTextColor(*m_title, role == TextRole::Muted ? theme().muted : theme().text);
    m_title->show();
}

void FramedView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    if (m_path.empty()) drawPanel(painter, m_hint->geometry(), theme().wash(theme().text, 0.05F));
}

}  // namespace danlu
