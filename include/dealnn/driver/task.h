// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/options.h>

namespace dealnn
{
/// What the trainer needs to know of a problem.
class Task
{
public:
  Task(const Domain &domain, Layout layout) : domain(domain), layout(std::move(layout)) {}
  virtual ~Task() = default;

  /// The form to use where the user names none. Throws an InputError if the wanted one does not apply.
  virtual Form choose_form(std::optional<Form> wanted, bool is_linear) const = 0;

  /// `stiffening` multiplies the penalties of a Ritz form.
  virtual Terms terms(Form form, bool is_linear, double stiffening) const = 0;

  /// Terms whose density shows where a network is wrong.
  virtual Terms indicators() const = 0;

  virtual Batches gauss_points(const Partitions &partitions) const = 0;

  virtual Batches samples(const Quadrature kind, const Index n_interior, const Index n_boundary,
                          const RandomStream &stream) const
  {
    return domain.samples(kind, n_interior, n_boundary, stream);
  }

  /// Whether the equation is nonlinear, so that the task solves in linear spaces itself.
  virtual bool is_nonlinear() const { return false; }

  /// Returns the loss, or the norm of the residual.
  virtual double solve_in_linear_space(Network & /*network*/, Form /*form*/, const Batches & /*points*/)
  {
    return NAN;
  }

  /// Saves or restores what the task remembers of the present network.
  virtual void archive(Archive & /*state*/, const Network & /*network*/) {}

  /// Points for rough figures of a network.
  Batches gauss_or_sampled_points(const Network &network) const
  {
    return domain.mesh() != nullptr ? gauss_points(network.partitions())
                                    : network.space().partition().sort(domain.survey(16));
  }

  /// Fixes what the loss leaves open, and estimates the largest of the verdict's figures.
  virtual double judge(Network &network) = 0;

  const Domain &domain;
  Layout layout;
  /// For each component, a guess at its level and at how far it varies.
  Vector offsets, scales;

protected:
  /// `choose_form` for an equation that minimises nothing.
  Form choose_without_energy(const std::optional<Form> wanted, const bool is_linear,
                             const TrainingOptions &training) const
  {
    if (wanted == Form::ritz || (wanted == Form::galerkin && !is_linear))
      throw InputError("Training/Form",
                       "this equation has the form pinn and, for a windowed network, galerkin");
    const bool can_use_galerkin =
        is_linear && !training.is_sampled(domain) &&
        training.optimizer.value_or(OptimizerType::gauss_newton) == OptimizerType::gauss_newton;
    return wanted.value_or(can_use_galerkin ? Form::galerkin : Form::pinn);
  }
};
} // namespace dealnn
