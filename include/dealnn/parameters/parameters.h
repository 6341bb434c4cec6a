// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/parameters/input_error.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dealnn
{
/// One key of a parameter file, bound to a variable.
struct Key
{
  std::string name;
  std::string documentation;
  /// The variable's present value as a user would type it.
  std::function<std::string()> print;
  /// Stores what the user typed, or throws an InputError.
  std::function<void(const std::string &)> assign;
  /// Joins an override to the text that it would replace. Empty if it simply replaces it.
  std::function<std::string(const std::string &before, const std::string &after)> merge{};
};

using Keys = std::vector<Key>;

/// The keys of a program, and the reading of deal.II parameter files into them.
class Parameters
{
public:
  /// The empty name is the top level. Keys are assigned in the order in which they were added.
  void add_section(const std::string &name, const Keys &keys);

  /// Sections such as "Boundary left, top". `open` makes the variables of one, given the names after the
  /// word.
  void add_family(const std::string &word, std::function<Keys(const std::string &names)> open);

  /// Reads the file, then the overrides, each of the form "Section/Key=value".
  void read(const std::filesystem::path &file, const std::vector<std::string> &overrides = {});

  /// Adds the section `all` of each family, so that `print` shows its keys.
  void open_examples();

  /// A commented parameter file with the present values.
  std::string print() const;

  /// The present value of each key, by section and name.
  std::map<std::string, std::map<std::string, std::string>> values() const;

  /// The error's message, after the file and line of its key or else of that key's section.
  std::string locate(const InputError &error) const;

private:
  struct Section
  {
    std::string title;
    Keys keys;
  };

  /// Adds a section of a family if need be, and returns its title.
  std::string open_section(const std::string &title);
  std::string normalise(const std::filesystem::path &file, std::string &section, int depth);
  const Key &find_key(const std::string &section, const std::string &name) const;

  std::vector<Section> sections;
  std::map<std::string, std::function<Keys(const std::string &)>> families;
  std::map<std::string, std::string> origins;
  std::string file_name;
};
} // namespace dealnn
