#pragma once

#include <QAbstractButton>
#include <optional>

namespace danlu {

/// A page or a job in the sidebar.
class SidebarEntry : public QAbstractButton {
public:
    SidebarEntry(const char* name, QString icon);

    void setTitle(const QString& title);
    /// A second line, and under it a bar if there is a fraction.
    void setNote(const QString& note, std::optional<double> fraction);

protected:
    /// Only the page that is shown decides which entry is marked.
    void nextCheckState() override {}
    void paintEvent(QPaintEvent* event) override;

private:
    QString m_icon;
    std::optional<double> m_fraction;
};

}  // namespace danlu
