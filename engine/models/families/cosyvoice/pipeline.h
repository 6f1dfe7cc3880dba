#pragma once

#include "models/families/cosyvoice/folder.h"

namespace danlu::cosyvoice {

std::unique_ptr<Model> open(const ModelFiles& files);

/// `version` is as ModelConfig::version gives it, and `part` is the value of `train.part`.
std::unique_ptr<Model> outline(int version, const std::string& part);

}  // namespace danlu::cosyvoice
