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
    /// A compact one has its label above its editor, and its help in a tooltip.
    enum class Look : std::uint8_t { Explained, Compact };

    SettingField(const Setting& setting, JobDraft& draft, Look look = Look::Explained);

    /// Whether its editor needs a whole line.
    static bool isWide(const Setting& setting);

private:
    QWidget* buildEditor();
    QWidget* buildBrowser();
    QWidget* buildLine();
    QWidget* buildLines();
    QWidget* buildChoice();
    /// The choices may change with the model.
    void offerChoices(QComboBox& box);
    QWidget* buildChoiceList();
    /// What there is to say of the value as entered, if anything.
    [[nodiscard]] QString remark() const;
    [[nodiscard]] QString placeholderFor(const QString& value) const;
    void refresh();

    const Setting& m_setting;
    JobDraft& m_draft;
    Look m_look;
    QLabel* m_note;
    std::vector<std::string> m_offered;
    /// Puts the draft's text in the editor, with the automatic value, which may be empty, for when it is empty.
    std::function<void(const QString& entered, const SettingValue& automatic)> m_show;
};

}  // namespace danlu
