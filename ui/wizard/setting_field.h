#pragma once

#include <QComboBox>
#include <QLabel>
#include <QWidget>
#include <functional>

#include "app/draft/job_draft.h"
#include "job/settings.h"

namespace danlu {

/// One setting's label, editor and help, all from its declaration. Left empty, it shows what Danlu will use.
class SettingField : public QWidget {
public:
    SettingField(const Setting& setting, JobDraft& draft);

    /// Whether the key, the label or the help contains the words.
    [[nodiscard]] bool mentions(const QString& words) const;

private:
    QWidget* buildEditor();
    QWidget* buildBrowser();
    QWidget* buildLine();
    QWidget* buildLines();
    QWidget* buildChoice();
    /// The choices may change with the model.
    void offerChoices(QComboBox& box);
    QWidget* buildChoiceList();
    void refresh();

    const Setting& m_setting;
    JobDraft& m_draft;
    QLabel* m_note;
    std::vector<std::string> m_offered;
    /// Puts the draft's text in the editor, with the automatic value, which may be empty, for when it is empty.
    std::function<void(const QString& entered, const SettingValue& automatic)> m_show;
};

}  // namespace danlu
