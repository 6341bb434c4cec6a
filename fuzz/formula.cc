// SPDX-License-Identifier: LGPL-2.1-or-later

#include "input.h"

#include <dealnn/field/formula_field.h>
#include <dealnn/formula/parser.h>
#include <dealnn/parameters/text.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *bytes, const std::size_t size)
{
  using namespace dealnn;
  return fuzz_file(bytes, size,
                   [&](const std::string &file)
                   {
                     const std::string text = read_file(file, size);
                     if (text.find('=') < 8)
                       parse_constants(text);
                     FormulaField(parse_formula(text, {{{"k", 2}}, 2}), 2)
                         .evaluate(Points(Matrix::Ones(3, 2)), Channels::laplacian);
                   });
}
