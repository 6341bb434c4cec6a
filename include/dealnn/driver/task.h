// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/judge.h>
#include <dealnn/driver/options.h>

namespace dealnn
{
/// A steady system, or one slab of time, as the trainer sees it.
class Task
{
public:
  /// `before` gives the values at the start of the slab, unless that is the initial time.
  Task(Judge &judge, const Options &options, double start = 0, double end = 0, const Field *before = nullptr);

  /// The form to use where the user names none. Throws an InputError if the wanted one does not apply.
  Form choose_form(std::optional<Form> wanted, bool is_linear) const;

  /// `stiffening` multiplies the penalties of a Ritz form.
  Terms terms(Form form, bool is_linear, double stiffening) const;

  /// Terms whose density shows where a network is wrong.
  Terms indicators() const;

  Batches gauss_points(const Partitions &partitions) const;
  Batches samples(Quadrature kind, Index n_interior, Index n_boundary, const RandomStream &stream) const;

  /// Points for rough figures of a network.
  Batches gauss_or_sampled_points(const Network &network) const;

  /// Newton's method on windows, for a system without an energy. Returns the loss, or the norm of the
  /// residual.
  double solve_by_newton(Network &network, Form form, const Batches &points);

  /// Saves or restores what the task remembers of the present network.
  void archive(Archive &state, const Network &network);

  /// Fixes what the loss leaves open, and estimates the largest of the verdict's figures.
  double judge(Network &network);

  /// For the last assessment, a net is also examined by enclosures.
  Candidate candidate(const Network &network, bool is_final) const;

  const System &system;
  const Domain &domain;
  Layout layout;

  /// The least easing for which Newton's method has converged, if it was tried.
  std::optional<double> least_easing;

private:
  /// Appends the interior points of batches in space as those of the initial time.
  void add_start(const Batches &in_space, Batches &all) const;
  double by_residuals(const Network &network) const;

  Judge &the_judge;
  const Options &options;
  double start, end;
  const Field *before;
  /// The last solution, and its easing: the next space starts from there.
  std::optional<Network> last;
  double last_easing = INFINITY;
};
} // namespace dealnn
