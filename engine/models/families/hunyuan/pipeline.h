#pragma once

#include "models/api/family.h"

namespace danlu::hunyuan {

// As in Family.
std::unique_ptr<Model> open(const ModelFiles& files);
std::unique_ptr<Model> outline(const Release& release);

}  // namespace danlu::hunyuan
