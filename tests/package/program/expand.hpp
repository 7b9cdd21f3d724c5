#pragma once

/// Removes the filters, on a pipeline of chosen policies.
void expand(const char* in, const char* out);
