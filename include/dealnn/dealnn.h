// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/solve.h>
#include <dealnn/equations/poisson/equation.h>

#include <deal.II/base/function.h>
#include <deal.II/fe/mapping.h>
#include <deal.II/grid/tria.h>

namespace dealnn
{
/// A network as a function of position, with exact derivatives. It holds all that it needs, and may be
/// evaluated from many threads. Outside the mesh its values mean nothing.
template<int dim>
class NetworkFunction : public dealii::Function<dim>
{
public:
  NetworkFunction(std::shared_ptr<const Field> field, std::shared_ptr<const PoissonEquation> equation)
    : field(std::move(field)), equation(std::move(equation))
  {
  }

  double value(const dealii::Point<dim> &point, unsigned int component = 0) const override;
  dealii::Tensor<1, dim> gradient(const dealii::Point<dim> &point, unsigned int component = 0) const override;
  dealii::SymmetricTensor<2, dim> hessian(const dealii::Point<dim> &point,
                                          unsigned int component = 0) const override;
  double laplacian(const dealii::Point<dim> &point, unsigned int component = 0) const override;

  /// These are much faster than calls for single points.
  void value_list(const std::vector<dealii::Point<dim>> &points, std::vector<double> &values,
                  unsigned int component = 0) const override;
  void gradient_list(const std::vector<dealii::Point<dim>> &points,
                     std::vector<dealii::Tensor<1, dim>> &gradients,
                     unsigned int component = 0) const override;

  std::shared_ptr<const Field> field;
  std::shared_ptr<const PoissonEquation> equation;

private:
  Matrix jets(const std::vector<dealii::Point<dim>> &points, Channels::Kind kind) const;
};

template<int dim>
struct Result
{
  NetworkFunction<dim> network;
  Summary summary;
  /// Writes network.json, which `Options::network.file` takes.
  std::function<void(const std::filesystem::path &)> save;
};

/// Trains a network on a triangulation, whose boundary and material ids are the names. Throws an InputError
/// for bad input.
template<int dim>
Result<dim> solve(const dealii::Triangulation<dim> &triangulation, const dealii::Mapping<dim> &mapping,
                  const PoissonProblem &problem, const Options &options = {});

/// Judges any continuous function that has `value` and `gradient`, such as a finite element solution.
template<int dim>
Summary assess(const dealii::Function<dim> &function, const dealii::Triangulation<dim> &triangulation,
               const dealii::Mapping<dim> &mapping, const PoissonProblem &problem,
               const Options &options = {});
} // namespace dealnn
