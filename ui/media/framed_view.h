#pragma once

#include <QLabel>

#include "ui/widgets/preview_view.h"

namespace danlu {

/// A title over either the content or an empty frame with a hint.
class FramedView : public PreviewView {
public:
    FramedView(const char* name, QWidget* content);

    void play(const ClipFile& file) override;
    void setTitle(const QString& title, TextRole role) override;
    void setHint(const QString& hint) override { m_hint->setText(hint); }

protected:
    /// The path may be empty.
    virtual void load(const fs::path& file) = 0;

    void paintEvent(QPaintEvent* event) override;

private:
    fs::path m_path;
    QLabel* m_title;
    QLabel* m_hint;
    QWidget* m_content;
};

}  // namespace danlu
