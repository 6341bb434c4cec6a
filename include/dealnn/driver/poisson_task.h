// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/poisson_judge.h>
#include <dealnn/driver/task.h>

namespace dealnn
{
class PoissonTask : public Task
{
public:
  PoissonTask(const PoissonEquation &equation, PoissonJudge &judge, const Options &options);

  Form choose_form(std::optional<Form> wanted, bool is_linear) const override;
  Terms terms(Form form, bool is_linear, double stiffening) const override;
  Terms indicators() const override;
  Batches gauss_points(const Partitions &partitions) const override
  {
    return domain.batches(partitions.overlaid(equation.data_rule));
  }
  bool is_nonlinear() const override { return equation.has_term(); }
  double solve_in_linear_space(Network &network, Form form, const Batches &points) override;
  double judge(Network &network) override;

  /// Whether Newton's method failed in the last linear space.
  bool has_diverged = false;

private:
  const PoissonEquation &equation;
  PoissonJudge &poisson_judge;
  const Options &options;
};
} // namespace dealnn
