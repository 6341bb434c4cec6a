// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim_all.hpp>

#include <algorithm>
#include <fstream>
#include <numeric>

namespace dealnn
{
namespace
{
std::size_t edit_distance(const std::string &a, const std::string &b)
{
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a)
  {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j)
      diagonal = std::exchange(row[j + 1],
                               std::min({row[j] + 1, row[j + 1] + 1, diagonal + (letter == b[j] ? 0 : 1)}));
  }
  return row.back();
}
} // namespace

std::string folded(const std::string &text)
{
  return boost::to_lower_copy(boost::trim_fill_copy(text, " "));
}

std::vector<std::string> split_list(const std::string &text, const char separator)
{
  std::vector<std::string> pieces(1);
  int depth = 0;
  for (const char letter : text)
  {
    depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
    if (letter == separator && depth <= 0)
      pieces.emplace_back();
    else
      pieces.back() += letter;
  }
  for (std::string &piece : pieces)
    boost::trim(piece);
  std::erase(pieces, "");
  return pieces;
}

std::string nearest_word(const std::string &word, const std::vector<std::string> &candidates)
{
  const std::string wanted = folded(word);
  const auto nearest = std::ranges::min_element(candidates, {}, [&](const std::string &candidate)
                                                { return edit_distance(wanted, folded(candidate)); });
  return nearest == candidates.end() ? "" : *nearest;
}

std::string read_file(const std::filesystem::path &path, const std::size_t max_bytes)
{
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error)
    throw InputError(std::format("{}: cannot be read: {}", path.string(), error.message()));
  require(size <= max_bytes,
          std::format("{}: has {} bytes, and the limit is {}", path.string(), size, max_bytes));
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size)))
    throw InputError(std::format("{}: cannot be read", path.string()));
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    throw InputError(std::format("{}: is saved as UTF-16; save it as UTF-8", path.string()));
  return bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(3) : bytes;
}
} // namespace dealnn
