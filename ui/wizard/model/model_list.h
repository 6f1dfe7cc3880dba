#pragma once

#include <QBoxLayout>
#include <QButtonGroup>
#include <QLineEdit>
#include <QRadioButton>
#include <QWidget>

#include "app/draft/job_draft.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// The models that suit the goal, those on this computer first, each with what it is good for and how it would fare.
class ModelList : public QWidget {
public:
    explicit ModelList(JobDraft& draft);

private:
    QWidget* buildOwn();
    /// Lists the models anew if they are other ones.
    void list();
    void addCards(const std::vector<ReleaseInfo>& releases, const std::vector<ComponentReport>& files, bool hasStarter);
    QWidget* releaseCard(const ReleaseInfo& release);
    QWidget* fileCard(const ComponentReport& file, const std::string& likeRelease);
    /// `release` is the one whose outlook is shown, and may be empty.
    QWidget* modelCard(QRadioButton* choice, const QString& about, const std::string& release, bool isThatRelease);
    QRadioButton* addChoice(const QString& name, const QString& title, const fs::path& model);
    void chooseTyped();
    void markChoice();

    JobDraft& m_draft;
    QButtonGroup* m_choices = new QButtonGroup(this);
    Banner* m_notice = new Banner("model-list-notice");
    QBoxLayout* m_cards;
    QRadioButton* m_own = nullptr;
    QLabel* m_aboutOwn = paragraph({}, TextRole::Muted);
    QLineEdit* m_path = new QLineEdit;
    QTimer m_typing;
    /// Tells one list from another.
    std::optional<QStringList> m_listed;
};

}  // namespace danlu
