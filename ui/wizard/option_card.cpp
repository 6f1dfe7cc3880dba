#include "ui/wizard/option_card.h"

#include <QButtonGroup>
#include <QPainter>

#include "ui/widgets/layout.h"

namespace danlu {
namespace {

class OptionCard : public QWidget {
public:
    explicit OptionCard(QRadioButton* choice) : m_choice(choice) {
        connect(choice, &QRadioButton::toggled, this, qOverload<>(&QWidget::update));
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        drawPanel(painter, rect(), theme().card, m_choice->isChecked() ? theme().accent : theme().border);
    }
    void mousePressEvent(QMouseEvent* /*event*/) override { m_choice->click(); }

private:
    QRadioButton* m_choice;
};

}  // namespace

QRadioButton* option(const QString& name, const QString& title) {
    auto* choice = new QRadioButton(QString(title).replace("&", "&&"));
    choice->setMinimumWidth(1);
    choice->setObjectName(name);
    choice->setFont(fontFor(TextRole::Heading));
    // Tab should reach the chosen one. Qt leaves that to whichever of the group last had the focus, or else the first.
    QObject::connect(choice, &QRadioButton::toggled, choice, [choice](bool isChosen) {
        if (!isChosen || choice->group() == nullptr) return;
        for (QAbstractButton* each : choice->group()->buttons())
            each->setFocusPolicy(each == choice ? Qt::StrongFocus : Qt::ClickFocus);
    });
    return choice;
}

QWidget* optionCard(QRadioButton* choice, QBoxLayout* details, QWidget* badge) {
    details->setContentsMargins(space::kPage, 0, 0, 0);
    auto* whole = new OptionCard(choice);
    QBoxLayout* head = row({choice, grow()});
    if (badge != nullptr) head->addWidget(badge);
    whole->setLayout(column({head, details}, 2));
    whole->layout()->setContentsMargins(space::kMedium, space::kSmall + 2, space::kMedium, space::kSmall + 2);
    // Text that can be selected would swallow the click.
    for (QWidget* part : whole->findChildren<QWidget*>()) {
        if (part->inherits("QLabel")) part->setAttribute(Qt::WA_TransparentForMouseEvents);
    }
    return whole;
}

}  // namespace danlu
