// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/ranks.h>
#include <dealnn/domain/triangulation.h>
#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

namespace dealnn
{
namespace
{
/// What is no number is left for deal.II to report.
Array numbers_in(const std::string &text)
{
  const std::vector<std::string> words = split_list(text, ',');
  return Array::NullaryExpr(std::ssize(words),
                            [&](const Index i) { return std::strtod(words[i].c_str(), nullptr); });
}

void require_size(const std::size_t size, const int needed, const std::string &what)
{
  if (size != needed)
    throw InputError("Domain/Arguments", std::format("it needs {} {}, and has {}", needed, what, size));
}

class GridArguments
{
public:
  GridArguments(const std::string &text, const int dimension) : texts(split_list(text, ':')), d(dimension) {}

  /// About how many cells they ask for.
  double n_cells(const std::string &name) const
  {
    const std::map<std::string, std::function<double()>> counts{
        {"subdivided_hyper_cube", [&] { return std::pow(count(0, 1), d); }},
        {"subdivided_hyper_rectangle", [&] { return subdivisions(); }},
        {"subdivided_cylinder", [&] { return 5 * count(0, 1); }},
        {"cheese", [&] { return (2 * list(d, 1) + 1).prod(); }},
        {"hyper_cross", [&] { return 1 + list(2 * d, 0).sum(); }},
        {"simplex", [&] { return rows(d + 1, "points"); }},
        {"general_cell", [&] { return rows(1 << d, "points"); }},
        {"hyper_shell", [&] { return count(3, 0); }},
        {"half_hyper_shell", [&] { return count(3, 0); }},
        {"quarter_hyper_shell", [&] { return count(3, 0); }},
        {"eccentric_hyper_shell", [&] { return count(4, 0); }},
        {"concentric_hyper_shells", [&] { return count(3, 1) * std::max(count(5, 0), 8.); }},
        {"cylinder_shell", [&] { return std::max(count(3, 0), 8.) * std::max(count(4, 0), 1.); }},
        {"hyper_cube_with_cylindrical_hole", [&] { return d == 3 ? 8 * count(3, 1) : 8; }},
        {"plate_with_a_hole", [&] { return d == 3 ? 32 * count(10, 2) : 32; }},
        {"channel_with_cylinder", [&] { return (d == 3 ? 4 : 1) * (100 + 8 * count(1, 0)); }},
        {"torus", [&] { return 5 * count(2, 1); }},
        {"moebius", [&] { return count(0, 5); }}};
    const auto known = counts.find(name);
    return known == counts.end() || texts.empty() ? 1 : known->second();
  }

private:
  static Array checked(const Array &counts, const double least)
  {
    if (counts.size() > 0 && !(counts >= least).all())
      throw InputError("Domain/Arguments",
                       std::format("a count must be at least {}, not {}", least, counts.minCoeff()));
    return counts;
  }

  double count(const std::size_t position, const double least) const
  {
    return position < texts.size() ? checked(numbers_in(texts[position]), least).sum() : 1;
  }

  Array list(const int size, const double least) const
  {
    const Array counts = numbers_in(texts[0]);
    require_size(counts.size(), size, "counts");
    return checked(counts, least);
  }

  double rows(const int size, const std::string &what) const
  {
    require_size(split_list(texts[0], ';').size(), size, what);
    return 1;
  }

  /// A count for each axis, or a list of steps.
  double subdivisions() const
  {
    if (texts[0].find_first_of(";.eE") == std::string::npos)
      return list(d, 1).prod();
    rows(d, "lists of steps, separated by ';'");
    double product = 1;
    constexpr double typing_error = 1e-4; // Steps such as a third are typed with few digits.
    for (int axis = 0; const std::string &row : split_list(texts[0], ';'))
    {
      const Array steps = numbers_in(row);
      product *= static_cast<double>(steps.size());
      if (texts.size() > 2 && numbers_in(texts[1]).size() == d && numbers_in(texts[2]).size() == d)
        if (const double side = std::abs(numbers_in(texts[2])[axis] - numbers_in(texts[1])[axis]);
            !(std::abs(steps.sum() - side) <= typing_error * side && (steps > 0).all()))
          throw InputError(
              "Domain/Arguments",
              std::format("the steps along {} must be positive and add up to {:g}", "xyz"[axis], side));
      ++axis;
    }
    return product;
  }

  std::vector<std::string> texts;
  int d;
};
} // namespace

void check_generator(const std::string &name, const std::string &arguments, const int dimension)
{
  const double n_cells = GridArguments(arguments, dimension).n_cells(name);
  if (n_cells > max_cells)
    throw InputError("Domain/Arguments",
                     std::format("{:.3g} cells are past the limit of {:.0f}", n_cells, max_cells));
  require_memory(bytes_per_cell_and_axis * dimension * n_cells * n_ranks(),
                 std::format("{:.3g} cells", n_cells), "a coarser mesh gives the same accuracy");
}
} // namespace dealnn
