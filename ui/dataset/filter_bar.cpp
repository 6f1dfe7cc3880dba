#include "ui/dataset/filter_bar.h"

#include <QHeaderView>

#include "app/preferences/language.h"
#include "ui/dataset/preparing/review_offer.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

void dress(QComboBox& box, const char* name, const QString& title, int letters) {
    box.setObjectName(name);
    box.setAccessibleName(title);
    box.setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    box.setMinimumContentsLength(letters);
    box.setMaxVisibleItems(20);
}

}  // namespace

FilterBar::FilterBar(DatasetModel& dataset, ItemList& list)
    : m_dataset(dataset),
      m_list(list),
      m_views(new SwitchButtons(
          {{"view-grid", Tr::tr("Grid")}, {"view-table", Tr::tr("Table")}, {"view-charts", Tr::tr("Charts")}},
          [&list](int view) { list.setView(static_cast<ItemList::View>(view)); })),
      m_path(dataset.path()) {
    m_search->setObjectName("item-search");
    m_search->setClearButtonEnabled(true);
    dress(*m_filter, "item-filter", Tr::tr("Filter"), 10);
    setLayout(row({grow(m_search, 4), grow(m_filter, 3), buildSorting(), m_views}));

    connect(m_search, &QLineEdit::textChanged, &list.rows(), &DatasetRows::setSearch);
    connect(m_search, &QLineEdit::returnPressed, &list, qOverload<>(&QWidget::setFocus));
    connect(m_filter, &QComboBox::activated, this, [this](int index) { choose(m_choices.at(index)); });
    connect(&list, &ItemList::groupPicked, this, [this](const ItemGroup& picked) {
        choose(picked);
        m_views->choose(ItemList::Grid);
    });
    connect(&list, &ItemList::mediumChanged, this, &FilterBar::fitMedium);
    connect(&dataset, &DatasetModel::scanChanged, this, [this] {
        if (std::exchange(m_path, m_dataset.path()) != m_dataset.path()) showAll();
        // After the last draft or flag has been dealt with, an empty list would be a dead end.
        for (const ItemGroup& chore : {draftGroup(m_dataset), flaggedGroup(m_dataset)}) {
            if (chore.count == 0 && chore.name == m_chosen.name) choose({});
        }
        // Entries must not shift under the pointer.
        if (!m_filter->view()->isVisible()) showChoices();
    });
    fitMedium();
    showChoices();
}

void FilterBar::fitMedium() {
    const DatasetPresentation& presentation = m_list.presentation();
    m_search->setPlaceholderText(presentation.searchHint);
    m_search->setAccessibleName(m_search->placeholderText());
    m_views->setVisible(presentation.tiles.has_value());
    m_order->clear();
    const DatasetRows& rows = m_list.rows();
    for (const TableStyle::Column& shown : presentation.table.columns) {
        const int column = shown.id;
        m_order->addItem(Tr::tr("Sort: %1").arg(rows.headerData(column, Qt::Horizontal, Qt::DisplayRole).toString()),
                         column);
    }
    m_order->setCurrentIndex(m_order->findData(m_list.header().sortIndicatorSection()));
}

void FilterBar::showAll() {
    m_search->clear();
    choose({});
}

void FilterBar::focusSearch() {
    m_search->setFocus();
    m_search->selectAll();
}

QLayout* FilterBar::buildSorting() {
    QHeaderView* header = &m_list.header();
    dress(*m_order, "item-sort", Tr::tr("Order"), 9);
    QPushButton* reverse = button("reverse-order", "↑", [header] {
        header->setSortIndicator(header->sortIndicatorSection(), header->sortIndicatorOrder() == Qt::AscendingOrder
                                                                     ? Qt::DescendingOrder
                                                                     : Qt::AscendingOrder);
    });
    reverse->setFixedWidth(kControlHeight);
    reverse->setToolTip(Tr::tr("Reverse the order"));
    reverse->setAccessibleName(reverse->toolTip());
    connect(m_order, &QComboBox::activated, header, [this, header](int index) {
        header->setSortIndicator(m_order->itemData(index).toInt(), header->sortIndicatorOrder());
    });
    connect(header, &QHeaderView::sortIndicatorChanged, this, [this, reverse](int column, Qt::SortOrder order) {
        m_order->setCurrentIndex(m_order->findData(column));
        reverse->setText(order == Qt::AscendingOrder ? "↑" : "↓");
    });
    return row({m_order, reverse}, space::kTiny);
}

std::vector<ItemGroup> FilterBar::choices() const {
    const DatasetSummary& summary = m_dataset.summary();
    std::vector<ItemGroup> all{{Tr::tr("All items"), static_cast<int>(m_dataset.items().size()), {}},
                               {Tr::tr("Any problem"), summary.needingAttention, needsAttention},
                               draftGroup(m_dataset),
                               flaggedGroup(m_dataset)};
    for (const auto& [kind, count] : summary.problems) {
        all.push_back(
            {say(labelOf(kind)), count, [wanted = kind](const DatasetItem& item) { return hasProblem(item, wanted); }});
    }
    all.push_back({Tr::tr("Held out"), summary.heldOut,
                   [](const DatasetItem& item) { return item.usable && item.marks.heldOut; }});
    all.push_back({Tr::tr("Trimmed"), summary.trimmed, [](const DatasetItem& item) { return item.marks.isTrimmed(); }});
    for (const bool trains : {true, false}) {
        all.push_back({trains ? Tr::tr("With sound") : Tr::tr("Picture only"),
                       trains ? summary.withSound : summary.pictureOnly,
                       [trains](const DatasetItem& item) { return item.usable && item.usage.trainsSound == trains; }});
    }
    if (const std::optional<ChartStyle>& charts = m_list.presentation().charts) {
        for (ChartStyle::Bar& bar : charts->bars(summary)) all.push_back(std::move(bar.group));
    }
    const bool hasDurations = !m_list.presentation().charts || m_list.presentation().charts->hasDurations;
    for (int range = 0; hasDurations && range < kDurationRanges; ++range) all.push_back(durationGroup(summary, range));
    all.erase(std::remove_if(all.begin() + 1, all.end(), [](const ItemGroup& choice) { return choice.count == 0; }),
              all.end());
    return all;
}

void FilterBar::choose(ItemGroup choice) {
    m_chosen = std::move(choice);
    m_list.rows().setFilter(m_chosen.filter);
    showChoices();
}

void FilterBar::showChoices() {
    m_choices = choices();
    auto chosen = m_chosen.filter ? std::ranges::find(m_choices, m_chosen.name, &ItemGroup::name) : m_choices.begin();
    if (chosen == m_choices.end()) chosen = m_choices.insert(chosen, {m_chosen.name, 0, m_chosen.filter});
    QStringList names;
    for (const ItemGroup& choice : m_choices) names << Tr::tr("%1 (%2)").arg(choice.name).arg(choice.count);
    m_filter->clear();
    m_filter->addItems(names);
    m_filter->setCurrentIndex(static_cast<int>(chosen - m_choices.begin()));
}

}  // namespace danlu
