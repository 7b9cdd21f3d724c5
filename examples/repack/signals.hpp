#pragma once

namespace command {

/// Makes every signal that would end the process remove the temporary file first.
void clean_up_on_signals();

}  // namespace command
