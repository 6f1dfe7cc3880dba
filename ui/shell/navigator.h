#pragma once

#include <cstdint>
#include <vector>

#include "base/files.h"

namespace danlu {

enum class Page : std::uint8_t { Start, Wizard, Dataset, History, Models, Machines, Job, Comparison, Settings, Help };
enum class WizardStep : std::uint8_t { Goal, Model, Data, Hardware, Review };

/// How one page leads to another without knowing it.
class Navigator {
public:
    Navigator() = default;
    virtual ~Navigator() = default;
    Navigator(const Navigator&) = delete;
    Navigator& operator=(const Navigator&) = delete;

    virtual void showPage(Page page) = 0;
    virtual void showWizard(WizardStep step) = 0;
    /// Throws InputError if the folder holds no job.
    virtual void showJob(const fs::path& folder) = 0;
    /// Takes listed jobs.
    virtual void showComparison(const std::vector<fs::path>& folders) = 0;
};

}  // namespace danlu
