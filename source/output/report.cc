// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/output/report.h>
#include <dealnn/parameters/text.h>

#include <deal.II/base/utilities.h>

#include <boost/algorithm/string/trim.hpp>
#include <boost/property_tree/detail/xml_parser_utils.hpp>
#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
using Json = nlohmann::json;

constexpr std::size_t max_rows = 100;

constexpr const char *head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2430; max-width: 1000px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.2em; overflow-wrap: anywhere }
h2 { font-size: 1.1em; margin-top: 2em; border-bottom: 1px solid #ccd2da }
#verdict { padding: .8em 1.2em; border-left: 6px solid #5a6b82; background: #eef1f5; white-space: pre-line }
#verdict strong { display: block; font-size: 1.5em }
#verdict.met { border-color: #1e7d3c; background: #e9f6ec }
#verdict.not_met { border-color: #b8322a; background: #fcecea }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 420px), 1fr)); gap: 1em; align-items: start }
.grid > div { overflow-x: auto }
pre { white-space: pre-wrap }
figure { margin: 0 }
figure.wide { grid-column: 1 / -1 }
img { width: 100% }
figcaption, caption { font-weight: 600; text-align: left }
table { border-collapse: collapse; width: 100%; font-size: .92em }
th, td { text-align: left; font-weight: 400; padding: .15em .6em .15em 0; border-top: 1px solid #e3e7ec; overflow-wrap: anywhere }
th { color: #55637a; width: 40% }
thead th { width: auto }
</style>
)";

std::string escaped(const std::string &text)
{
  return boost::property_tree::xml_parser::encode_char_entities(text);
}

std::string text_of(const Json &value)
{
  if (!value.is_array())
    return value.is_string()
               ? escaped(value)
               : (value.is_number_float() ? std::format("{:.8g}", value.get<double>()) : value.dump());
  std::vector<std::string> entries;
  std::transform(value.begin(), value.end(), std::back_inserter(entries), text_of);
  return joined(entries, ", ");
}

/// Objects with the same entries, a row for each.
std::string rows_of(const Json &list)
{
  std::string html = "<thead><tr><th>#</th>";
  for (const auto &column : list[0].items())
    html += "<th>" + escaped(column.key()) + "</th>";
  html += "</tr></thead>\n";
  for (std::size_t i = 0; i < std::min(list.size(), max_rows); ++i)
  {
    html += std::format("<tr><td>{}</td>", i);
    for (const auto &column : list[0].items())
      html += "<td>" + text_of(list[i].value(column.key(), Json(""))) + "</td>";
    html += "</tr>\n";
  }
  return html + (list.size() > max_rows
                     ? std::format("<tr><td colspan=9>result.json has all {}.</td></tr>", list.size())
                     : "");
}

/// A table of an object's plain entries, then those of its parts.
std::string tables_of(const std::string &name, const Json &object)
{
  std::string rows = object.is_array() ? rows_of(object) : "", parts;
  for (const auto &[key, value] : object.items())
    if (object.is_array() || value.empty())
      continue;
    else if (value.is_object() || (value.is_array() && value[0].is_object()))
      parts += tables_of(name.empty() ? key : std::format("{}: {}", name, key), value);
    else
      rows += std::format("<tr><th>{}</th><td>{}</td></tr>\n", escaped(key), text_of(value));
  return (rows.empty() ? ""
                       : std::format("<div><table><caption>{}</caption>\n{}</table></div>\n",
                                     name.empty() ? "general" : escaped(name), rows)) +
         parts;
}

std::string figures_of(const std::vector<Plot> &plots)
try
{
  const std::vector<std::string> images = draw(plots);
  std::string html;
  for (std::size_t i = 0; i < plots.size(); ++i)
    html += std::format("<figure class=\"{2}\"><figcaption>{0}</figcaption><img alt=\"{0}\" "
                        "src=\"data:image/svg+xml;base64,{1}\"></figure>\n",
                        escaped(plots[i].caption),
                        dealii::Utilities::encode_base64({images[i].begin(), images[i].end()}),
                        plots[i].is_wide ? "wide" : "");
  return html;
}
catch (const std::runtime_error &error)
{
  // The run's results are worth more than its pictures.
  return std::format("<p>No pictures: {}.</p>", error.what());
}
} // namespace

std::string to_html(const Report &report, const Json &result)
{
  const std::map<std::string, std::string> headlines{{"met", "Tolerance met"},
                                                     {"not_met", "Tolerance not shown to be met"},
                                                     {"measured", "Measured, with no tolerance to meet"}};
  Json figures = result;
  for (const char *shown_elsewhere : {"parameters", "notes"})
    figures.erase(shown_elsewhere);
  const std::string status = result.at("status");
  return head +
         std::format("<title>{0}</title></head><body>\n<h1>{0}</h1>\n<div id=\"verdict\" "
                     "class=\"{1}\"><strong>{2}</strong>{3}</div>\n"
                     "<h2>Pictures</h2>\n<div class=\"grid\">{4}</div>\n<h2>Summary</h2>\n<pre>{5}</pre>\n"
                     "<h2>Results</h2>\n<div class=\"grid\">{6}</div>\n<h2>Parameters</h2>\n<div "
                     "class=\"grid\">{7}</div>\n</body></html>\n",
                     escaped(report.title), status, headlines.at(status),
                     escaped(boost::trim_copy(report.verdict)), figures_of(report.plots),
                     escaped(report.problem + report.table), tables_of("", figures),
                     tables_of("", result.at("parameters")));
}
} // namespace dealnn
