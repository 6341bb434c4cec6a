// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/flow_judge.h>
#include <dealnn/driver/task.h>

namespace dealnn
{
/// A steady flow, or one slab of time.
class FlowTask : public Task
{
public:
  /// `before` gives the velocity at the start of the slab, unless that is the initial time.
  FlowTask(const FlowEquation &equation, FlowJudge &judge, const Options &options, double start, double end,
           const Field *before);

  Form choose_form(std::optional<Form> wanted, bool is_linear) const override;
  Terms terms(Form form, bool is_linear, double stiffening) const override;
  Terms indicators() const override;
  Batches gauss_points(const Partitions &partitions) const override;
  Batches samples(Quadrature kind, Index n_interior, Index n_boundary,
                  const RandomStream &stream) const override;
  bool is_nonlinear() const override { return true; }
  double solve_in_linear_space(Network &network, Form form, const Batches &points) override;
  double judge(Network &network) override;
  void archive(Archive &state, const Network &network) override;

  FlowCandidate candidate(const Network &network) const;

  /// The least viscosity for which the equations were solved, on windows.
  double least_viscosity = INFINITY;

private:
  /// Appends the interior points of batches in space as those of the initial time.
  void add_start(const Batches &in_space, Batches &all) const;

  const FlowEquation &equation;
  FlowJudge &flow_judge;
  const Options &options;
  double start, end;
  const Field *before;
  /// The last solution, and its viscosity: the next space starts from there.
  std::optional<Network> last;
  double last_viscosity = INFINITY;
};
} // namespace dealnn
