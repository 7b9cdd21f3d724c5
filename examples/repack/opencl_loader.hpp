#pragma once

namespace command {

/// Loads libOpenCL, which the command is not linked with, or throws. It must precede any OpenCL
/// call.
void load_opencl();

}  // namespace command
