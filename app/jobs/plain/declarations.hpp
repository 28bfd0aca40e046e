// Checks of what a job declares about a plain kernel, with errors that point into the job's own file.
#pragma once

#include "app/jobs/plain/kernel.hpp"

namespace warpsmith {

void check_declarations(const PlainKernel& kernel);

}  // namespace warpsmith
