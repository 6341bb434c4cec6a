// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/limits.h>
#include <dealnn/parameters/parameters.h>
#include <dealnn/parameters/text.h>

#include <deal.II/base/parameter_handler.h>

#include <boost/algorithm/string.hpp>
#include <boost/algorithm/string/trim_all.hpp>

#include <sstream>

namespace dealnn
{
namespace
{
std::string path_of(const std::string &section, const std::string &key)
{
  return section.empty() ? key : section + "/" + key;
}

/// The text before and after the first of some separators, both trimmed.
std::pair<std::string, std::string> split_once(const std::string &text, const char *separators)
{
  const std::size_t at = text.find_first_of(separators);
  return {boost::trim_copy(text.substr(0, at)),
          at == std::string::npos ? "" : boost::trim_copy(text.substr(at + 1))};
}

/// One statement with its continuation lines, less comments and no-break spaces.
bool read_statement(std::istream &stream, std::string &statement, int &n_lines)
{
  statement.clear();
  for (std::string line; std::getline(stream, line);)
  {
    ++n_lines;
    statement += split_once(boost::replace_all_copy(line, "\xC2\xA0", " "), "#").first;
    if (!statement.ends_with('\\'))
      return true;
    statement.pop_back();
  }
  return !statement.empty();
}

template<typename Sections>
void declare(dealii::ParameterHandler &handler, const Sections &sections)
{
  for (const auto &[title, keys] : sections)
  {
    if (!title.empty())
      handler.enter_subsection(title);
    for (const Key &key : keys)
      handler.declare_entry(key.name, key.print(), dealii::Patterns::Anything(), key.documentation);
    if (!title.empty())
      handler.leave_subsection();
  }
}
} // namespace

void Parameters::add_section(const std::string &name, const Keys &keys)
{
  sections.push_back({name, keys});
}

void Parameters::add_family(const std::string &word, std::function<Keys(const std::string &)> open)
{
  families[word] = std::move(open);
}

std::string Parameters::open_section(const std::string &title)
{
  std::vector<std::string> known;
  for (const Section &section : sections)
  {
    if (folded(section.title) == folded(title))
      return section.title;
    known.push_back(section.title);
  }
  const auto [word, names] = split_once(title, " \t");
  for (const auto &[family, open] : families)
  {
    known.push_back(family);
    if (folded(family) != folded(word))
      continue;
    require(!names.empty(), std::format("the section needs names, as in 'subsection {} all'", family));
    const std::string tidy_names = boost::trim_fill_copy(names, " ");
    sections.push_back({std::format("{} {}", family, tidy_names), open(tidy_names)});
    return sections.back().title;
  }
  std::erase(known, "");
  throw InputError(std::format("unknown section '{}'; did you mean '{}'?", title, nearest_word(word, known)));
}

void Parameters::open_examples()
{
  for (const auto &family : families)
    open_section(family.first + " all");
}

const Key &Parameters::find_key(const std::string &section, const std::string &name) const
{
  std::vector<std::string> known;
  std::string home;
  for (const auto &[title, keys] : sections)
    for (const Key &key : keys)
    {
      const bool matches = folded(key.name) == folded(name);
      if (matches && title == section)
        return key;
      if (matches)
        home = title.empty() ? "at the top level" : "in 'subsection " + title + "'";
      if (title == section)
        known.push_back(key.name);
    }
  require(home.empty(), std::format("the key '{}' belongs {}", name, home));
  throw InputError(std::format("unknown key '{}'; did you mean '{}'?", name, nearest_word(name, known)));
}

// ParameterHandler knows one spelling of each key, lets a repeated key win silently and forgets line numbers.
std::string Parameters::normalise(const std::filesystem::path &file, std::string &section, const int depth)
{
  std::string text = read_file(file, max_parameter_file_bytes);
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  std::istringstream stream(text);
  std::string result;
  std::string statement;
  for (int n_lines = 0, line = 1; read_statement(stream, statement, n_lines); line = n_lines + 1)
  {
    const std::string origin = std::format("{}:{}", file.string(), line);
    const auto [word, rest] = split_once(statement, " \t");
    const std::string command = folded(word);
    try
    {
      if (command == "set" && rest.contains('='))
      {
        const auto [name, value] = split_once(rest, "=");
        const Key &key = find_key(section, name);
        if (const auto [first, is_new] = origins.emplace(path_of(section, key.name), origin); !is_new)
          throw InputError(std::format("'{}' is already set at {}", key.name, first->second));
        result += std::format("set {} = {}\n", key.name, value);
      }
      else if (command == "subsection" && !rest.empty())
      {
        require(section.empty(), std::format("'subsection {}' has no 'end' before this section", section));
        section = open_section(rest);
        origins.emplace(section, origin);
        result += "subsection " + section + "\n";
      }
      else if (command == "end" && rest.empty())
      {
        require(!std::exchange(section, "").empty(), "this 'end' closes no section");
        result += "end\n";
      }
      else if (command == "include" && depth < max_include_depth)
        result += normalise(file.parent_path() / rest, section, depth + 1);
      else if (command == "include")
        throw InputError("files include each other too deeply");
      else if (!command.empty())
        throw InputError(
            std::format("expected 'set Key = value', 'subsection Name' or 'end', not '{:.60}'", statement));
    }
    catch (const InputError &error)
    {
      throw InputError(std::format("{}: {}", origin, error.what()));
    }
  }
  return result;
}

void Parameters::read(const std::filesystem::path &file, const std::vector<std::string> &overrides)
{
  file_name = file.string();
  std::string unclosed;
  const std::string text = normalise(file, unclosed, 0);
  if (!unclosed.empty())
    throw InputError(std::format("{}: 'subsection {}' has no 'end'", origins[unclosed], unclosed));

  std::vector<std::tuple<std::string, Key, std::string>> settings;
  for (const std::string &setting : overrides)
    try
    {
      require(setting.contains('=') && !setting.contains('\n'), "expected 'Section/Key=value' on one line");
      const auto [path, value] = split_once(setting, "=");
      const std::size_t slash = path.rfind('/');
      const std::string section = slash == std::string::npos ? "" : open_section(path.substr(0, slash));
      const Key &key = find_key(section, path.substr(slash + 1));
      origins[path_of(section, key.name)] = "--set";
      settings.emplace_back(section, key, value);
    }
    catch (const InputError &error)
    {
      throw InputError(std::format("--set '{}': {}", setting, error.what()));
    }

  dealii::ParameterHandler handler;
  declare(handler, sections);
  handler.parse_input_from_string(text);
  const auto text_of = [&](const std::string &section, const Key &key)
  { return section.empty() ? handler.get(key.name) : handler.get({section}, key.name); };
  for (const auto &[section, key, value] : settings)
    handler.parse_input_from_string(
        format_pattern(section.empty() ? "set {1} = {2}\n" : "subsection {0}\nset {1} = {2}\nend\n", section,
                       key.name, key.merge ? key.merge(text_of(section, key), value) : value));
  for (const auto &[title, keys] : sections)
    for (const Key &key : keys)
      try
      {
        if (origins.contains(path_of(title, key.name)))
          key.assign(text_of(title, key));
      }
      catch (const InputError &error)
      {
        throw InputError(path_of(title, key.name), error.what());
      }
}

std::string Parameters::print() const
{
  dealii::ParameterHandler handler;
  declare(handler, sections);
  std::ostringstream stream;
  handler.print_parameters(stream,
                           dealii::ParameterHandler::PRM | dealii::ParameterHandler::KeepDeclarationOrder);
  return stream.str();
}

std::map<std::string, std::map<std::string, std::string>> Parameters::values() const
{
  std::map<std::string, std::map<std::string, std::string>> result;
  for (const auto &[title, keys] : sections)
    for (const Key &key : keys)
      result[title][key.name] = key.print();
  return result;
}

std::string Parameters::locate(const InputError &error) const
{
  if (error.key.empty())
    return error.what();
  auto origin = origins.find(error.key);
  if (origin == origins.end())
    origin = origins.find(error.key.substr(0, error.key.rfind('/')));
  return std::format("{}: {}", origin == origins.end() ? file_name : origin->second, error.what());
}
} // namespace dealnn
