#pragma once

#include <QAbstractButton>
#include <functional>

#include "app/preferences/preferences.h"
#include "ui/shell/navigator.h"

namespace danlu {

/// The pages, and below them the language and the appearance.
class Sidebar : public QWidget {
public:
    Sidebar(Navigator& navigator, Preferences& preferences, const std::function<void()>& preferencesChanged);

    /// The job page is listed, under `jobName`, only once a job has been opened.
    void setCurrent(Page page, const QString& jobName);

private:
    QList<QAbstractButton*> m_entries;
};

}  // namespace danlu
