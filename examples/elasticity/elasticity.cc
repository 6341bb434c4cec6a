// SPDX-License-Identifier: LGPL-2.1-or-later

// A program for a new system: linear elasticity, −div σ = f, in the plane and in space.
// It has every network and file of dealnn's own programs, a finite element reference, the verdict and MPI.

#include <dealnn/application/application.h>

namespace
{
using namespace dealnn;

enum class Support
{
  displacement,
  traction,
  symmetry
};

std::vector<std::string> choice_names(Support /*tag*/)
{
  return {"displacement", "traction", "symmetry"};
}

/// What users type.
struct ElasticProblem
{
  struct Material
  {
    Keys keys(const KeyBinder &bind)
    {
      return {bind("Modulus", modulus, "Young's modulus E, a formula."),
              bind("Poisson ratio", ratio, "nu, above -1 and below 0.5."),
              bind("Body force", force, "f, a force per volume, as in: 0; -9.81*7800.")};
    }

    std::string names, modulus, force;
    std::optional<double> ratio;
  };

  struct Boundary
  {
    Keys keys(const KeyBinder &bind)
    {
      return {bind("Type", type, "Required: u = g; sigma n = g; or u.n = 0 and no shear."),
              bind("Value", value, "g. It may use the normal: a pressure p is -p*nx; -p*ny.")};
    }

    std::string names, value = "0";
    std::optional<Support> type;
  };

  /// `Equation` has a material's keys too, for whatever the sections `Material` leave out.
  Keys keys(const KeyBinder &bind)
  {
    Keys all = common.keys(bind);
    all.push_back(bind("Plane stress", is_thin, "In the plane: a thin sheet, or else plane strain."));
    all.push_back(bind("Exact solution", exact_solution, "Optional: the displacement."));
    return all;
  }

  std::string constants, exact_solution;
  bool is_thin = false;
  Material common{"", "", "0", {}};
  std::deque<Material> materials;
  std::deque<Boundary> boundaries;
};

class Elasticity final : public System
{
public:
  using Problem = ElasticProblem;

  Elasticity(const Geometry &geometry, const Problem &problem, const double tolerance)
    : System(Claims(geometry, names_of(problem.boundaries), names_of(problem.materials)),
             {{"displacement", geometry.box.dimension()}}, problem.constants)
  {
    if (d < 2 || d > 3)
      throw InputError("Domain/Dimension", "elasticity has 2 or 3 dimensions");
    for (const int section : sections)
      add_law(section < std::ssize(problem.materials) ? problem.materials[section] : problem.common, problem);
    for (int part = 0; const auto &[names, value, type] : problem.boundaries)
    {
      if (!type || (type == Support::symmetry && value != "0"))
        throw InputError("Boundary " + names + "/Type",
                         "give displacement or traction, or symmetry with no Value");
      supports.emplace_back(*type, read("Boundary " + names + "/Value", value, d, {0, part}));
      parts[part++].description = name_of(*type) + (type == Support::symmetry ? "" : " " + value);
    }
    supports.emplace_back(Support::traction, Expressions());
    parts.back().description = "free";
    read_exact_solution(problem.exact_solution);
    has_energy = true;
    examine(tolerance);
  }

  Expressions flux(const State &u, const int row) const override
  {
    Expressions stress = 2. * law(u).shear * deviator(u, row);
    stress[row] = stress[row] + law(u).bulk * u.divergence();
    return stress;
  }

  Expression source(const State &u, const int row) const override { return law(u).force[row]; }

  Condition condition(const State &u) const override
  {
    const auto &[type, value] = supports[u.place.part];
    if (type == Support::symmetry)
      return {.mismatch = dot_normal(u.values(0, d)) * normal_vector(d)};
    return type == Support::traction ? Condition{.flux = value} : Condition{u.values(0, d) - value};
  }

  Expression conductance(const State &u) const override { return 2. * law(u).shear + law(u).bulk; }

  /// Their squares sum to σ:ε.
  Expressions energy_roots(const State &u) const override
  {
    Expressions roots{sqrt(law(u).bulk) * u.divergence()};
    for (int row = 0; row < d; ++row)
      for (int column = 0; column <= row; ++column)
        roots.push_back(sqrt((row == column ? 2. : 4.) * law(u).shear) * deviator(u, row)[column]);
    return roots;
  }

  Named pictures(const State &u) const override
  {
    Expression trace, squares;
    for (int row = 0; row < d; ++row)
    {
      trace = trace + flux(u, row)[row];
      squares = squares + squared_norm(flux(u, row));
    }
    const Expression zz = law(u).across * trace, shear = 3. * (squares + zz * zz) - pow(trace + zz, 2.);
    return {{"von_mises", {sqrt(larger(shear / 2., 0.))}}};
  }

private:
  struct Law
  {
    Expression shear, bulk;
    /// In plane strain, the stress across the plane over the trace within it.
    double across;
    Expressions force;
  };

  const Law &law(const State &u) const { return laws[u.place.region]; }

  void add_law(const Problem::Material &own, const Problem &problem)
  {
    const auto key = [&](const bool is_own, const std::string &name)
    { return (is_own && !own.names.empty() ? "Material " + own.names : "Equation") + "/" + name; };
    const Place where{static_cast<int>(laws.size())};
    const std::string modulus = own.modulus.empty() ? problem.common.modulus : own.modulus,
                      force = own.force.empty() ? problem.common.force : own.force;
    const double nu = own.ratio.value_or(problem.common.ratio.value_or(NAN));
    if (modulus.empty())
      throw InputError("Equation/Modulus", "each material needs one");
    if (!(nu > -1 && nu < 0.5))
      throw InputError(key(own.ratio.has_value(), "Poisson ratio"),
                       "each material needs one above -1 and below 0.5");
    const Expression e = read(key(!own.modulus.empty(), "Modulus"), modulus, 1, where, Sign::positive)[0];
    const bool is_thick = d == 2 && !problem.is_thin;
    laws.push_back({e / (2 + 2 * nu),
                    e / (d == 3 ? 3 - 6 * nu : (is_thick ? (2 + 2 * nu) * (1 - 2 * nu) : 2 - 2 * nu)),
                    is_thick ? nu : 0, read(key(!own.force.empty(), "Body force"), force, d, where)});
    description += std::format("  -div sigma = {:.60} with E = {:.60}, nu = {}{}\n", force, modulus, nu,
                               d == 3 ? "" : (is_thick ? ", plane strain" : ", plane stress"));
  }

  /// A row of the strain less its mean.
  Expressions deviator(const State &u, const int row) const
  {
    Expressions strain(d);
    for (int column = 0; column < d; ++column)
      strain[column] =
          (u.slope(row, column) + u.slope(column, row)) / 2. - (row == column ? u.divergence() / d : 0.);
    return strain;
  }

  int d = dimension();
  std::vector<Law> laws;
  std::vector<std::pair<Support, Expressions>> supports;
};
} // namespace

int main(int argc, char **argv)
{
  return SolverApplication<Elasticity>("elasticity", "Trains a network for linear elasticity.")
      .main(argc, argv);
}
