#pragma once

#include "models/api/family.h"

namespace danlu::krea2 {

Family family();

}  // namespace danlu::krea2
