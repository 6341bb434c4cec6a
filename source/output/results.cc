// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/output/results.h>
#include <dealnn/parameters/text.h>

#include <nlohmann/json.hpp>

#include <ranges>

namespace dealnn
{
namespace
{
using Json = nlohmann::json;

Json json_of(const Numbers &numbers)
{
  Json object;
  for (const auto &[name, value] : numbers)
    if (name == "dimension" || name == "cells" || name == "unknowns" || name == "degree" || name == "digits")
      object[name] = std::llround(value);
    else if (std::isfinite(value))
      object[name] = value;
  return object;
}

void remove_what_does_not_apply(Json &json)
{
  for (auto entry = json.begin(); json.is_structured() && entry != json.end();)
  {
    remove_what_does_not_apply(*entry);
    const bool is_void = entry->empty() || (entry->is_number_float() && !std::isfinite(entry->get<double>()));
    entry = json.is_object() && is_void ? json.erase(entry) : std::next(entry);
  }
}

std::optional<double> find(const Numbers &numbers, const std::string &name)
{
  const auto found = numbers.find(name);
  return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

std::string cell(const std::optional<double> value)
{
  return value ? std::format("{:.8g}", *value) : "";
}

std::string row(const std::string &label, const std::string &network, const std::string &reference)
{
  std::string line = std::format("  {:<30} {:>15} {:>15}", label, network, reference);
  return line.erase(line.find_last_not_of(' ') + 1) + "\n";
}

std::string vector_rows(const std::string &label, const std::vector<double> &own,
                        const std::vector<double> &reference)
{
  std::string text;
  for (std::size_t i = 0; i < own.size(); ++i)
    text += row(own.size() == 1 ? label : std::format("{} [{}]", label, i), cell(own[i]),
                i < reference.size() ? cell(reference[i]) : "");
  return text;
}

std::string comparison_rows(const Summary &summary)
{
  constexpr std::size_t max_probes = 8;
  std::string text =
      row("", summary.network ? summary.network->type : "function",
          summary.reference.empty() ? "" : std::format("FEM degree {}", summary.reference.at("degree")));
  text += row("unknowns",
              summary.network && summary.network->parameters > 0 ? std::to_string(summary.network->parameters)
                                                                 : "",
              cell(find(summary.reference, "unknowns")));
  if (summary.energy)
    text += row("energy", cell(summary.energy), cell(find(summary.reference, "energy")));
  if (summary.integral)
    text += row("integral", cell(summary.integral), cell(find(summary.reference, "integral")));
  for (std::size_t i = 0; i < std::min(summary.probes.size(), max_probes); ++i)
    text += vector_rows(std::format("at ({:.24})", std::format("{:n:g}", summary.probes[i].point)),
                        summary.probes[i].value, summary.probes[i].reference);
  if (summary.probes.size() > max_probes)
    text += std::format("  and {} more probes in result.json\n", summary.probes.size() - max_probes);
  for (const auto &[names, boundary] : summary.boundaries)
  {
    if (boundary.numbers.contains("flux"))
      text += row("flux, " + names, cell(find(boundary.numbers, "flux")),
                  cell(find(boundary.numbers, "reference_flux")));
    text += vector_rows("force, " + names, boundary.force, boundary.reference_force);
  }
  const auto seconds = [&](const char *name)
  { return std::format("{:.2f}", find(summary.seconds, name).value_or(0)); };
  return text + row("seconds", seconds("training"), summary.reference.empty() ? "" : seconds("reference"));
}

std::string listed(const std::string &label, const Numbers &numbers)
{
  std::vector<std::string> entries;
  for (const auto &[name, value] : numbers)
    entries.push_back(std::format("{} {:.3g}", name, value));
  return numbers.empty() ? "" : std::format("  {:<16}{}\n", label, joined(entries, ", "));
}

/// The verdict's "l2" is relative to the solution less its mean, and this one to the whole solution.
Numbers relabelled(Numbers errors)
{
  if (auto entry = errors.extract("l2"))
    errors["plain l2"] = entry.mapped();
  return errors;
}
} // namespace

Json to_json(const Summary &summary)
{
  Json json{{"status", name_of(summary.status)},
            {"domain", json_of(summary.domain)},
            {"energy", summary.energy.value_or(NAN)},
            {"integral", summary.integral.value_or(NAN)},
            {"residuals", json_of(summary.residuals)},
            {"errors",
             {{"exact", json_of(summary.exact_errors)}, {"reference", json_of(summary.reference_errors)}}},
            {"bound", json_of(summary.bound)},
            {"theorem2", json_of(summary.theorem2)},
            {"reference", json_of(summary.reference)},
            {"seconds", json_of(summary.seconds)},
            {"notes", summary.notes}};
  if (!summary.figures.empty())
    json.update({{"tolerance", summary.tolerance},
                 {"error", summary.figures[0].value},
                 {"norm", summary.figures[0].name},
                 {"evidence", name_of(summary.figures[0].evidence)}});
  if (!summary.bound.empty())
    json["bound"].update({{"norm", summary.bound_norm}, {"guaranteed", summary.bound_doubt.empty()}});
  if (const auto &network = summary.network)
    json["network"] = {{"type", network->type},
                       {"parameters", network->parameters > 0 ? Json(network->parameters) : Json()},
                       {"widths", network->widths},
                       {"windows", network->windows.empty() ? Json() : Json(network->windows)}};
  if (const auto &training = summary.training)
    json["training"] = {{"form", training->form},
                        {"optimizer", training->optimizer},
                        {"iterations", training->iterations},
                        {"loss", training->loss}};
  for (const auto &[point, value, reference] : summary.probes)
    json["probes"].push_back({{"point", point}, {"value", value}, {"reference", reference}});
  for (const auto &[names, boundary] : summary.boundaries)
    (json["boundaries"][names] = json_of(boundary.numbers))
        .update({{"force", boundary.force}, {"reference_force", boundary.reference_force}});
  if (const auto &construction = summary.construction)
    (json["construction"] = json_of(construction->numbers))
        .update({{"alphas", json_of(construction->alphas)},
                 {"widths", summary.network->widths},
                 {"width_limits", construction->width_limits}});
  for (const Numbers &order : summary.orders)
    json["orders"].push_back(json_of(order));
  remove_what_does_not_apply(json);
  json["failed"] = Json::array();
  for (const Figure &figure : summary.figures)
    if (figure.falls_short())
      json["failed"].push_back(figure.name);
  return json;
}

std::string history_csv(const std::vector<Progress> &history)
{
  std::string text = "iteration,seconds,parameters,loss,error\n";
  for (const auto &[iteration, seconds, parameters, loss, error] : history)
    text += std::format("{},{:.6f},{},{},{}\n", iteration, seconds, parameters, loss,
                        std::isnan(error) ? "" : std::format("{:.6g}", error));
  return text;
}

std::string comparison_table(const Summary &summary)
{
  return "\n" + comparison_rows(summary) + "\n" + listed("residuals", summary.residuals) +
         listed("Theorem 2", summary.theorem2) + listed("from FEM", relabelled(summary.reference_errors)) +
         listed("from exact", relabelled(summary.exact_errors)) + listed("error bound", summary.bound);
}

std::string construction_table(const Summary &summary)
{
  if (!summary.construction)
    return "";
  constexpr const char *layout = "  {:>2} {:>14} {:>14} {:>14} {:>14}\n";
  std::string text = "\n" + listed("construction", summary.construction->numbers) +
                     std::format("  {:<16}{} (limits {})\n", "widths", joined(summary.network->widths, ", "),
                                 joined(summary.construction->width_limits, ", "));
  if (!summary.orders.empty())
    text += "\n  Absolute errors in W^{k,2}:\n" +
            std::format(layout, "k", "windowed", "network", "FEM", "Theorem 1");
  for (std::size_t k = 0; k < summary.orders.size(); ++k)
  {
    const auto entry = [&](const char *name)
    { return summary.orders[k].count(name) != 0 ? std::format("{:.5e}", summary.orders[k].at(name)) : "-"; };
    text += std::format(layout, k, entry("windowed_error"), entry("network_error"), entry("reference_error"),
                        entry("bound"));
  }
  return text;
}

std::string verdict(const Summary &summary)
{
  std::string text = "\n";
  std::vector<std::string> figures;
  figures.reserve(summary.figures.size());
  for (const Figure &figure : summary.figures)
    figures.push_back(
        figure.evidence == Evidence::none
            ? figure.name + " error without evidence"
            : std::format("{} error {:.2g} ({})", figure.name, figure.value, name_of(figure.evidence)));
  if (!figures.empty())
    text += std::format("Tolerance {:g} {}: {}.\n", summary.tolerance,
                        summary.status == Status::met ? "met" : "NOT shown to be met", joined(figures, ", "));
  for (const std::string &note : summary.notes)
    text += note + "\n";
  if (!figures.empty() && summary.status == Status::not_met &&
      std::ranges::contains(summary.figures | std::views::take(2), Evidence::none, &Figure::evidence) &&
      summary.figures[0].evidence != Evidence::bound)
    text += summary.reference.empty()
                ? "Enable the reference or the bound, loosen Tolerance, or give an exact solution.\n"
                : "Loosen Tolerance, or give an exact solution.\n";
  return text;
}

std::string describe(const System &system)
{
  const Domain &domain = system.domain;
  std::vector<std::string> sides;
  for (int axis = 0; axis < std::min(domain.dimension(), 3); ++axis)
    sides.push_back(std::format("[{:.6g}, {:.6g}]", domain.box().lower[axis], domain.box().upper[axis]));
  std::string text =
      std::format("Domain: {} in {}{}, measure {:.6g}\n",
                  domain.mesh() != nullptr ? std::format("{:.0f} cells", describe(domain).at("cells"))
                                           : std::format("dimension {}", domain.dimension()),
                  joined(sides, " x "), domain.dimension() > 3 ? " x ..." : "", domain.measure());
  text += system.description;
  for (const int axis : domain.periodic())
    text += std::format("  periodic along {}\n", "xyz"[axis]);
  for (int part = 0; part < system.parts.size(); ++part)
    if (const auto &[names, description] = system.parts[part];
        !names.empty() || domain.boundary_measure(part) > 0)
      text += std::format("  {}: {:.120} (measure {:.6g})\n", names.empty() ? "unnamed faces" : names,
                          description, domain.boundary_measure(part));
  for (const Unknown &unknown : system.unknowns)
    if (unknown.floats)
      text += std::format("  Nothing fixes the level of {}, so the solution with mean zero is taken.\n",
                          unknown.name.empty() ? "u" : "the " + unknown.name);
  return text;
}

std::string version()
{
  return DEALNN_VERSION;
}
} // namespace dealnn
