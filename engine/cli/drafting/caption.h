#pragma once

#include "cli/drafting/drafting_command.h"

namespace danlu::cli {

struct CaptionArguments {
    std::string goal;
    std::string trigger;
    std::string instruction;
    std::optional<std::string> address;
    bool dryRun = false;
};

int caption(Console& console, const DraftingArguments& arguments, const CaptionArguments& own);

}  // namespace danlu::cli
