#pragma once

#include <QBoxLayout>
#include <QRadioButton>

namespace danlu {

QRadioButton* option(const QString& name, const QString& title);
/// `choice` above its `details`, on a card that chooses it wherever it is clicked.
QWidget* optionCard(QRadioButton* choice, QBoxLayout* details, QWidget* badge = nullptr);

}  // namespace danlu
