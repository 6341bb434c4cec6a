// SPDX-License-Identifier: LGPL-2.1-or-later

#include "input.h"

#include <dealnn/onnx/import.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *bytes, const std::size_t size)
{
  using namespace dealnn;
  return fuzz_file(bytes, size, [](const std::string &file)
                   { read_onnx(file, {2}, 1)->evaluate(Points(Matrix::Ones(3, 2)), Channels::gradient); });
}
