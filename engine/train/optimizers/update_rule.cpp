#include "train/optimizers/update_rule.h"

#include "train/optimizers/adamw.h"
#include "train/optimizers/prodigy.h"

namespace danlu {

std::unique_ptr<UpdateRule> makeUpdateRule(const OptimizerSettings& settings) {
    switch (settings.kind) {
        case OptimizerKind::AdamW:
            return makeAdamW(settings);
        case OptimizerKind::Prodigy:
            return makeProdigy(settings);
    }
    TORCH_INTERNAL_ASSERT(false);
}

}  // namespace danlu
