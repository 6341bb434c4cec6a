// SPDX-License-Identifier: LGPL-2.1-or-later

#include "input.h"

#include <dealnn/parameters/text.h>
#include <dealnn/space/network.h>

#include <nlohmann/json.hpp>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *bytes, const std::size_t size)
{
  using namespace dealnn;
  return fuzz_file(bytes, size,
                   [&](const std::string &file)
                   {
                     const Network network =
                         network_from_json(nlohmann::json::parse(read_file(file, size), nullptr, false));
                     network.evaluate(Points(network.space().layout.box.centre().transpose()),
                                      Channels::laplacian);
                   });
}
