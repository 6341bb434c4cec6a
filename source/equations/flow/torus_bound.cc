// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/assessment/certifier.h>
#include <dealnn/domain/cell.h>
#include <dealnn/equations/flow/equation.h>
#include <dealnn/field/snapshot.h>
#include <dealnn/formula/program.h>

#include <Eigen/Eigenvalues>

namespace dealnn
{
namespace
{
constexpr int steps_per_slab = 24;

/// At one time: the rate λ* at which errors may grow, the forcing g, and the norm of the gradient part of the
/// error.
struct Instant
{
  double rate, forcing, gradient_part;
};

class TorusBounder
{
public:
  TorusBounder(const FlowEquation &equation, const Field &field, const int n_points)
    : equation(equation), field(field), d(equation.d), box(equation.domain.box())
  {
    // The trapezoidal rule, which is the best there is for periodic functions.
    Grid lines;
    for (int axis = 0; axis < d; ++axis)
      lines.emplace_back(box.lower[axis] +
                         box.side(axis) / n_points * (0.31 + Array::LinSpaced(n_points, 0, n_points - 1)));
    points = Points(points_of(lines));
    weight = box.volume() / static_cast<double>(points.size());
    covering_radius = (box.upper - box.lower).norm() / (2 * n_points);
    residuals = Program(equation.momentum_residual(equation.state({})));
  }

  Matrix velocity_at(const double time) const
  {
    return field.evaluate(at_time(points, time), Channels::value).leftCols(d);
  }
  double norm(const Matrix &values) const { return std::sqrt(weight) * values.norm(); }

  Instant at(const double time) const
  {
    const Points here = at_time(points, time);
    const Channels channels = equation.channels(Channels::hessian);
    const Matrix jet = field.evaluate(here, Channels::hessian);
    const auto pairs = channels.pairs();
    Vector divergence(points.size());
    Matrix divergence_slopes = Matrix::Zero(points.size(), d);
    double stretching = 0, vorticity = 0, curvature = 0;
    for (Index q = 0; q < points.size(); ++q)
    {
      Eigen::Matrix3d slopes = Eigen::Matrix3d::Zero();
      double seconds = 0;
      for (int a = 0; a < d; ++a)
      {
        slopes.row(a).head(d) = jet.row(q).segment(a * channels.size() + 1, d);
        for (int k = 0; k < pairs.size(); ++k)
          if (const auto [i, j] = pairs[k][0]; j < d)
          {
            const double second = jet(q, a * channels.size() + 2 + d + k);
            seconds += (i == j ? 1 : 2) * second * second;
            divergence_slopes(q, i + j - (i == a || j == a ? a : j)) += i == a || j == a ? second : 0;
          }
      }
      divergence[q] = slopes.trace();
      stretching =
          std::max(stretching, -Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>()
                                    .computeDirect((slopes + slopes.transpose()) / 2, Eigen::EigenvaluesOnly)
                                    .eigenvalues()[0]);
      vorticity = std::max(vorticity, (slopes - slopes.transpose()).norm() / M_SQRT2);
      curvature = std::max(curvature, std::sqrt(seconds));
    }
    // Between the points a supremum can be larger by a Lipschitz constant times their spacing.
    const double unseen = curvature * covering_radius, side = box.longest_side();
    const double embedding = (d == 2 ? 0.0622 : 0.1030) * side * side / std::sqrt(box.volume());
    const double gradient_part = norm(divergence) * side / (2 * M_PI);
    return {stretching + unseen + std::pow(embedding * norm(divergence_slopes), 2) / (4 * equation.viscosity),
            norm(here.run(residuals, field.evaluate(here, Channels::laplacian))) +
                (vorticity + M_SQRT2 * unseen) * gradient_part,
            gradient_part};
  }

  const FlowEquation &equation;
  const Field &field;
  int d;
  Box box;
  Points points;
  double weight, covering_radius;
  Program residuals;
};

/// An upper bound on the velocity's error in L² over space and time, for a smooth periodic field on a torus.
/// It needs only the field's residuals and the data. `slab_ends` are the times at which the field may jump,
/// and `n_points` a number of points along each axis that resolves it. Infinite if the growth of
/// perturbations overwhelms it.
double torus_bound(const FlowEquation &equation, const Field &field, const std::vector<double> &slab_ends,
                   const int n_points)
{
  const TorusBounder bounder(equation, field, n_points);
  Matrix before = bounder.points.run(Program(equation.initial)).leftCols(equation.d);
  double start = 0, solenoidal = 0, integral = 0;
  for (const double end : slab_ends)
  {
    // The data may switch at either end.
    const double inset = 1e-11 * slab_ends.back(), first = start + inset,
                 step = (end - start) / steps_per_slab;
    solenoidal += bounder.norm(bounder.velocity_at(first) - before);
    std::vector<Instant> instants(steps_per_slab + 1);
    // Closer together near the ends, where polynomials in time vary most.
    const Array times = first + (end - first) * (1 - Array::LinSpaced(steps_per_slab + 1, 0, M_PI).cos()) / 2;
    for_each_index(steps_per_slab + 1,
                   [&](const Index i) { instants[i] = bounder.at(std::min(times[i], end - inset)); });
    for (int i = 0; i < steps_per_slab; ++i)
    {
      const Instant &a = instants[i], &b = instants[i + 1];
      const double duration = std::min(times[i + 1] - times[i], 2 * step);
      solenoidal = std::exp(duration * std::max(a.rate, b.rate)) *
                   (solenoidal + duration * std::max(a.forcing, b.forcing));
      integral +=
          duration * (solenoidal * solenoidal + std::pow(std::max(a.gradient_part, b.gradient_part), 2));
    }
    before = bounder.velocity_at(start = end);
  }
  return std::sqrt(integral);
}

class TorusCertifier : public Certifier
{
public:
  explicit TorusCertifier(const FlowEquation &equation) : equation(equation) {}

  bool decides() const override { return false; }

  std::optional<Bound> certify(const Candidate &candidate, Instants &instants, double /*from_reference*/,
                               Summary &summary) override
  {
    if (candidate.slabs.empty())
      return {};
    // Its points are evenly spaced, so the finest feature sets their number along each axis.
    constexpr double per_feature = 8, per_order = 3;
    const auto [least, most] = equation.d == 2 ? std::pair(64., 256.) : std::pair(24., 64.);
    const Partition &data = equation.data_rule.of(0);
    double n_points =
        std::max(least, data.size() > 1 ? per_feature / data.finest_share() : per_order * data[0].order);
    if (n_points > most)
    {
      summary.notes.emplace_back("No error bound: the data have features too small for its grid.");
      return {};
    }
    for (const Partitions &partitions : candidate.slabs | std::views::values)
      n_points = std::max(n_points, (equation.d == 2 ? per_order : 1) * partitions.of(0)[0].order);
    const double upper =
        torus_bound(equation, candidate.field, {std::from_range, candidate.slabs | std::views::keys},
                    static_cast<int>(n_points));

    double square = 0;
    for (const auto &[time, weight] : std::views::zip(candidate.times.points, candidate.times.weights))
      square +=
          weight *
          instants.at(time)({{Place(), {squared_norm(equation.state({}).values(0, equation.d))}}}).values[0];
    summary.bound_norm = "l2";
    summary.bound_doubt = "the residuals' largest values are taken on a grid";
    if (upper < std::sqrt(square))
      summary.bound["upper"] = upper / (std::sqrt(square) - upper);
    else
      summary.notes.emplace_back(
          "No error bound: over this interval the flow may amplify errors beyond its own size.");
    return {};
  }

private:
  const FlowEquation &equation;
};
} // namespace

std::shared_ptr<Certifier> FlowEquation::certifier(Judge & /*judge*/) const
{
  return is_unsteady() && domain.periodic().size() == d ? std::make_shared<TorusCertifier>(*this) : nullptr;
}
} // namespace dealnn
