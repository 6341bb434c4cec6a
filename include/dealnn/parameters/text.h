// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <filesystem>
#include <format>
#include <string>
#include <utility>
#include <vector>

namespace dealnn
{
/// Lower case, with each run of white space as one blank: the form in which names are compared.
std::string folded(const std::string &text);

/// The trimmed, non-empty pieces between the separators that stand outside parentheses.
std::vector<std::string> split_list(const std::string &text, char separator);

/// The items with a separator between them.
std::string joined(const auto &items, const std::string_view separator)
{
  std::string text;
  for (std::string_view before; const auto &item : items)
    text += std::format("{}{}", std::exchange(before, separator), item);
  return text;
}

/// std::format for a pattern that is chosen at run time.
std::string format_pattern(const std::string_view pattern, const auto &...arguments)
{
  return std::vformat(pattern, std::make_format_args(arguments...));
}

/// The candidate with the least edit distance, whatever the letter case.
std::string nearest_word(const std::string &word, const std::vector<std::string> &candidates);

/// A regular file's bytes, less a UTF-8 byte-order mark. Throws an InputError that names the file.
std::string read_file(const std::filesystem::path &path, std::size_t max_bytes);
} // namespace dealnn
