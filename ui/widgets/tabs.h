#pragma once

#include <QWidget>
#include <functional>

namespace danlu {

/// A row of titles over the page of the chosen one. Only that page exists, so the others cost nothing.
class Tabs : public QWidget {
public:
    struct Tab {
        const char* name;
        QString title;
        /// A tab without it is left out, and keeps its position.
        std::function<QWidget*()> build;
    };

    /// `current` remembers the choice, and must outlive the tabs.
    Tabs(QList<Tab> tabs, int& current);
};

}  // namespace danlu
