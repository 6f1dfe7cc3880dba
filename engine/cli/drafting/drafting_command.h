#pragma once

#include "cli/commands.h"
#include "drafting/drafting_run.h"

namespace danlu::cli {

/// What `transcribe`, `caption` and `mask` have in common.
struct DraftingArguments {
    std::string path;
    std::string model;
    std::string language = "auto";
    std::string devices = "auto";
    std::string precision = "auto";
    std::vector<std::string> items;
    /// As for --set.
    std::vector<std::string> assignments;
    bool replaces = false;
    bool undoes = false;
    bool listsModels = false;
    bool events = false;
};

/// Lists the models, undoes drafts, or drafts. `makeMethod` is called only if there is something to draft.
int draftingCommand(Console& console, const DraftingArguments& arguments, DraftKind kind,
                    const drafting::MethodFactory& makeMethod);

int mask(Console& console, const DraftingArguments& arguments, double rate);

int transcribe(Console& console, const DraftingArguments& arguments, bool keepsDigits);

}  // namespace danlu::cli
