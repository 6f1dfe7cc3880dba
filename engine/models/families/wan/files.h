#pragma once

#include "models/api/family.h"

namespace danlu::wan {

Family family();

}  // namespace danlu::wan
