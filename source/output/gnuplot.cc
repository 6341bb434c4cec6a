// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/output/plots.h>

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <format>
#include <memory>

namespace dealnn
{
std::vector<std::string> draw(const std::vector<Plot> &plots)
{
  std::string script;
  for (const Plot &plot : plots)
    script += std::format("set output; reset; set terminal svg size {} font 'sans-serif,12' noenhanced "
                          "background 'white'\n{}\n",
                          plot.is_wide ? "960,290" : "480,360", plot.commands);
  // A file in memory, so that no path enters the command and no pipe can fill up.
  using Stream = std::unique_ptr<FILE, int (*)(FILE *)>;
  const Stream input(fdopen(memfd_create("plots", 0), "w"), fclose);
  if (!input || fwrite(script.data(), 1, script.size(), input.get()) != script.size() ||
      fflush(input.get()) != 0)
    throw std::runtime_error("there is no room for gnuplot's script");
  const Stream output(
      popen(std::format("LC_ALL=C gnuplot -d </dev/fd/{} 2>/dev/null", fileno(input.get())).c_str(), "r"),
      pclose);
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (const std::size_t n = output ? fread(buffer.data(), 1, buffer.size(), output.get()) : 0)
    text.append(buffer.data(), n);

  std::vector<std::string> images;
  for (std::size_t start = 0; (start = text.find("<?xml", start)) != std::string::npos; ++start)
    images.push_back(text.substr(start, text.find("<?xml", start + 1) - start));
  if (images.size() != plots.size())
    throw std::runtime_error("gnuplot is missing or failed");
  return images;
}
} // namespace dealnn
