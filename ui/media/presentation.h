#pragma once

#include <QAbstractItemView>
#include <QString>
#include <functional>
#include <string_view>
#include <vector>

#include "job/medium.h"
#include "ui/dataset/dataset_presentation.h"
#include "ui/widgets/facts.h"
#include "ui/widgets/preview_view.h"

// All that the window shows differently for each medium. Pages read these values, and never test the medium.

namespace danlu {

/// Gives a setting's value by its dotted key, as a user would type it.
using SettingText = std::function<QString(const char* key)>;

struct WizardPresentation {
    /// Whether the built-in starter model is of this medium.
    bool hasStarter = false;
    /// Says which files to choose for a model that is on this computer.
    QString aboutOwnModel;
    /// The settings that show without "Show all settings", in their order.
    std::vector<std::string_view> essentialKeys;
    /// The verdict on a job for which no plan fits.
    QString misfitAdvice;
    /// What the summary calls the dataset's items.
    QString itemsName;
    /// These give the medium's own facts about a model, from its defaults, and about what a job trains on. `summary` is
    /// of the job's first dataset, and `hasMoreSources` says whether there are others.
    std::function<Facts::List(const SettingText& defaults)> describeModel = [](const SettingText&) {
        return Facts::List();
    };
    std::function<Facts::List(const SettingText& job, const DatasetSummary& summary, bool hasMoreSources)>
        describeSamples = [](const SettingText&, const DatasetSummary&, bool) { return Facts::List(); };
};

/// What a cell of the preview grid shows.
struct PreviewCell {
    Clip clip;
    QString text;
};

struct PreviewPresentation {
    /// The icon of the page that has no previews yet.
    QString icon;
    /// Makes the view that shows one preview in full.
    std::function<PreviewView*(const char* name, SoundDevice& sound)> makeView;
    /// Reads a preview for a cell of `size` pixels. `receive` is called at once or later, on the window's thread.
    std::function<void(Background& background, const ClipFile& file, QSize size,
                       std::function<void(const PreviewCell&)> receive)>
        loadCell;
    /// Whether the strip of steps shows each preview's first frame, and not its number alone.
    bool hasThumbnails = false;
    /// Whether the grid's cells show the previews themselves, and play those that move. Its rows then take the
    /// previews' shape.
    bool playsInCells = false;
    /// Whether a view below the grid shows the current cell's preview in full.
    bool hasPlayerBelowGrid = true;
    QAbstractItemView::SelectionMode gridSelection = QAbstractItemView::SingleSelection;
    /// Whether a preview is judged against a file that it should resemble.
    bool hasReference = false;
    /// Whether one view shows two previews, on either side of a slider. It then stands beside the grid.
    bool hasSlider = false;
    /// The line above the grid.
    QString gridHint;
};

struct ResultPresentation {
    /// Whether an adapter is sent to ComfyUI as it is, rather than exported.
    bool sendsAdaptersToComfy = false;
    /// Whether to offer an adapter's export as a merged model.
    bool offersMerging = false;
    /// Whether its networks may predict tokens, and so have an accuracy to chart.
    bool mayHaveAccuracy = false;
    /// Whether an adapter can be tried at another strength.
    bool hasStrength = true;
    /// Whether a job ends on the tab where the user types a sentence and hears it.
    bool speaks = false;
};

WizardPresentation imageInWizard();

struct MediumPresentation {
    /// What its models make, such as "Video".
    QString name;
    DatasetPresentation dataset;
    WizardPresentation wizard;
    PreviewPresentation previews;
    ResultPresentation results;
};

/// Its words are in the language of the moment, so it is made anew for each call.
MediumPresentation presentationOf(Medium medium);

// Each medium's folder defines its own.
MediumPresentation videoPresentation();
MediumPresentation imagePresentation();
MediumPresentation speechPresentation();
MediumPresentation textPresentation();

}  // namespace danlu
