#pragma once

#include "models/api/family.h"

namespace danlu::zimage {

Family family();

}  // namespace danlu::zimage
