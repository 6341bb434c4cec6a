// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/parameters/input_error.h>
#include <dealnn/space/archive.h>
#include <dealnn/training/optimizer.h>

#include <format>

namespace dealnn
{
namespace
{
constexpr Index max_jacobian_entries = Index(1) << 26U;

/// Adds aᵀa, or aaᵀ, with an equal share of the lower triangle for each thread.
void add_gram_in_parallel(const AlignedMatrix &a, Matrix &gram, const Transpose transpose)
{
  constexpr Index per_thread = 2000000; // Fewer products are not worth a thread.
  const Index n = gram.rows(), n_shares = std::clamp<Index>(a.size() * n / per_thread, 1, n_threads());
  const auto border = [&](const Index i)
  {
    return n - std::lround(static_cast<double>(n) *
                           std::sqrt(1 - static_cast<double>(i) / static_cast<double>(n_shares)));
  };
  const auto part = [&](const Index from, const Index to)
  {
    return transpose == Transpose::first ? a.block(0, from, a.rows(), to - from)
                                         : a.block(from, 0, to - from, a.cols());
  };
  for_each_index(n_shares,
                 [&](const Index i)
                 {
                   const Index from = border(i), to = border(i + 1);
                   add_gram(part(from, to), 1, gram.block(from, from, to - from, to - from), transpose);
                   multiply(part(to, n), part(from, to), gram.block(to, from, n - to, to - from), transpose,
                            1);
                 });
}

class GaussNewton : public Optimizer
{
public:
  GaussNewton(const Objective &objective, const Objective &metric, const double bound)
    : objective(objective), metric(metric), bound(bound)
  {
  }

  bool step(Vector &parameters, const bool points_changed) override
  {
    constexpr int n_attempts = 30;
    constexpr double relief = 3, wary_relief = 1.5; // A step divides the damping, by less after a failure.
    constexpr double least = 1e-18, least_on_batches = 1e-8, batch_share = 0.03, fresh = 1e-6; // Dampings.
    if (!objective.is_least_squares() || !keeps_jacobian() || std::isfinite(bound))
      here = objective.differentiate(parameters);
    else if (points_changed || std::isnan(loss))
      here = objective.evaluate(parameters);
    loss = here.value;
    if (keeps_jacobian() && (&metric != &objective || here.gradient.size() > 0))
      here.residuals = metric.evaluate(parameters).residuals;
    linearise(parameters);
    const double size = gram.trace() / static_cast<double>(objective.n_parameters());
    for (int attempt = 0; attempt < n_attempts; ++attempt, damping *= 2 + attempt / 2.)
    {
      factor.triangularView<Eigen::Lower>() = gram;
      factor.diagonal().array() += shift = damping * size;
      if (!factor_cholesky(factor))
        continue;
      const Vector trial =
          (parameters +
           (points_changed && is_in_samples() ? Vector(-velocity()) : accelerated(parameters, -velocity())))
              .cwiseMax(-bound)
              .cwiseMin(bound);
      if (Objective::Evaluation there = objective.evaluate(trial); there.value < loss)
      {
        parameters = trial;
        here = std::move(there);
        loss = here.value;
        // A step that fits a small batch exactly would undo what earlier ones have taught.
        const double for_batches = is_in_samples() ? batch_share * static_cast<double>(parameters.size()) /
                                                         static_cast<double>(gram.rows())
                                                   : least_on_batches;
        damping =
            std::max(damping / (attempt > 0 ? wary_relief : relief), points_changed ? for_batches : least);
        return true;
      }
    }
    damping = fresh;
    return false;
  }

  void archive(Archive &state) override { state("damping", damping); }

private:
  bool keeps_jacobian() const
  {
    return metric.n_residuals() * objective.n_parameters() <= max_jacobian_entries;
  }
  bool is_in_samples() const { return keeps_jacobian() && metric.n_residuals() < objective.n_parameters(); }

  void linearise(const Vector &parameters)
  {
    const Index size = is_in_samples() ? metric.n_residuals() : objective.n_parameters();
    if (size > max_gauss_newton_size)
      throw InputError("Training/Optimizer",
                       std::format("gauss-newton would need a matrix of size {}, past the limit of {}; use "
                                   "lbfgs, adam, fewer samples or a smaller net",
                                   size, max_gauss_newton_size));
    require_memory(
        bytes_per_gauss_newton_entry * n_ranks() *
            (3 * std::pow(size, 2) +
             std::min<double>(max_jacobian_entries, 1. * metric.n_residuals() * parameters.size())),
        "gauss-newton", "use lbfgs, adam, fewer samples or a smaller net");
    gram.setZero(size, size);
    factor.resize(size, size);
    // Parameters that press against the bound stay where they are.
    std::vector<Index> held;
    for (Index i = 0; i < parameters.size(); ++i)
      if (std::abs(parameters[i]) >= bound && parameters[i] * here.gradient[i] < 0)
        held.push_back(i);
    here.gradient(held).setZero();
    constexpr Index rows_at_once = 4096;
    metric.jacobian(parameters, keeps_jacobian() ? metric.n_residuals() : rows_at_once, jacobian,
                    [&]
                    {
                      for (const Index column : held)
                        jacobian->col(column).setZero();
                      if (!is_in_samples())
                        add_gram_in_parallel(*jacobian, gram, Transpose::first);
                    });
    if (!is_in_samples())
      return sum_over_ranks(gram);
    if (n_ranks() > 1)
    {
      const Matrix all = stacked_over_ranks(*jacobian);
      jacobian.emplace(all.rows(), all.cols()).topRows(all.rows()) = all;
    }
    add_gram_in_parallel(*jacobian, gram, Transpose::second);
  }

  Vector times_jacobian(const Vector &x, const Transpose transpose) const
  {
    constexpr Index per_thread = 100000; // Fewer entries are not worth a thread.
    Vector result(transpose == Transpose::first ? jacobian->cols() : jacobian->rows());
    const Index n_shares = std::min<Index>(n_threads(), 1 + jacobian->size() / per_thread);
    for_each_index(n_shares,
                   [&](const Index i)
                   {
                     const Index start = result.size() * i / n_shares,
                                 size = result.size() * (i + 1) / n_shares - start;
                     multiply(transpose == Transpose::first ? jacobian->block(0, start, x.size(), size)
                                                            : jacobian->block(start, 0, size, x.size()),
                              x, result.segment(start, size), transpose);
                   });
    if (transpose == Transpose::first && !is_in_samples())
      sum_over_ranks(result);
    return result;
  }

  /// Residuals for the Jacobian's rows. In the samples, every rank has all of those.
  Vector for_rows(const Vector &own) const { return is_in_samples() ? Vector(stacked_over_ranks(own)) : own; }

  Vector solved(Vector x) const
  {
    solve_cholesky(factor, x);
    return x;
  }

  /// (JᵀJ + μ)⁻¹Jᵀr, which is also Jᵀ(JJᵀ + μ)⁻¹r.
  Vector fit(const Vector &residuals) const
  {
    return is_in_samples() ? times_jacobian(solved(residuals), Transpose::first)
                           : solved(times_jacobian(residuals, Transpose::first));
  }

  Vector velocity() const
  {
    if (objective.is_least_squares() && keeps_jacobian())
      return fit(for_rows(here.residuals));
    // Woodbury's identity.
    return is_in_samples()
               ? Vector((here.gradient - fit(times_jacobian(here.gradient, Transpose::none))) / shift)
               : solved(here.gradient);
  }

  /// Bends a step so that the residuals change along a straight line.
  Vector accelerated(const Vector &parameters, const Vector &move) const
  {
    if (!keeps_jacobian())
      return move;
    constexpr double h = 0.1;
    const Vector curvature =
        (for_rows(metric.evaluate(parameters + h * move).residuals - here.residuals) / h -
         times_jacobian(move, Transpose::none)) *
        2 / h;
    const Vector bend = -fit(curvature) / 2;
    return bend.norm() < move.norm() ? Vector(move + bend) : move;
  }

  const Objective &objective, &metric;
  double bound;
  Objective::Evaluation here;
  std::optional<AlignedMatrix> jacobian;
  Matrix gram, factor;
  /// Relative to the mean of the diagonal.
  double damping = 1;
  double shift = 0;
};
} // namespace

std::unique_ptr<Optimizer> make_gauss_newton(const Objective &objective, const Objective &metric,
                                             const double bound)
{
  return std::make_unique<GaussNewton>(objective, metric, bound);
}
} // namespace dealnn
