// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/space/windowed.h>
#include <dealnn/training/galerkin.h>
#include <dealnn/training/objective_system.h>

namespace dealnn
{
WindowedGalerkin::WindowedGalerkin(const Network &network, const Batches &points,
                                   std::function<WeakTerms(double)> terms, const Scales &scales)
  : network(network), batches(in_batches_of(network.space().batch_size(Channels::gradient), points)),
    terms(std::move(terms)), scales(scales), factors(network.parameters.size()), ridge(factors.size())
{
}

void WindowedGalerkin::set_viscosity(const double viscosity)
{
  form.emplace(terms(viscosity));
  const auto &space = dynamic_cast<const WindowedSpace &>(network.space());
  const int d = space.layout.n_components - 1;
  for (int window = 0; window < space.windows.size(); ++window)
  {
    const Box reach = space.reach(window);
    const double size = (reach.upper - reach.lower).head(d).minCoeff(),
                 effective = viscosity + scales.speed * size / std::max(1, space.degree(window, 0));
    for (int component = 0; component <= d; ++component)
    {
      const auto [start, count] = space.range(window, component);
      const double stiffness =
          component < d ? effective / (size * size) : 1 / (effective * scales.density * scales.density);
      factors.segment(start, count).setConstant(1 / std::sqrt(stiffness * reach.volume()));
      ridge.segment(start, count).setConstant(component < d ? scales.ridge : -scales.ridge);
    }
  }
}

bool WindowedGalerkin::step(Vector &unknowns, const bool renew)
{
  const int n_components = network.space().layout.n_components,
            n_channels = network.space().layout.channels(Channels::gradient).size();
  BlockMatrix matrix(unknowns.size(), false);
  Vector total = Vector::Zero(unknowns.size());
  reduce_in_order(
      static_cast<Index>(batches.size()),
      [&](const Index i) -> std::function<void()>
      {
        const Points &points = batches[i];
        if (!form->acts_on(points.place))
          return [] {};
        const std::unique_ptr<Tape> tape = network.record(unknowns, points, Channels::gradient);
        std::vector<Index> touched;
        for (const Range &range : tape->support)
          for (Index j = 0; j < range.size; ++j)
            touched.push_back(range.start + j);
        const auto size = static_cast<Index>(touched.size());
        const Index n_velocity =
            size_of({tape->support.begin(),
                     tape->support.begin() + static_cast<Index>(tape->support.size()) / n_components});

        // The velocity's components share one basis.
        WeakForm::Basis velocity, pressure;
        Matrix rows(points.size(), size);
        for (int channel = 0; channel < n_channels; ++channel)
        {
          Matrix seed = Matrix::Zero(points.size(), tape->jet.cols());
          seed.col(channel).setOnes();
          seed.col(seed.cols() - n_channels + channel).setOnes();
          tape->rows(seed, rows);
          velocity.emplace_back(rows.leftCols(n_velocity));
          pressure.emplace_back(rows.rightCols(size - (n_components - 1) * n_velocity));
        }
        std::vector<const WeakForm::Basis *> bases(n_components, &velocity);
        bases.back() = &pressure;
        Vector residual = Vector::Zero(size);
        const auto jacobian = std::make_shared<Matrix>(Matrix::Zero(renew ? size : 0, size));
        form->add(points, bases, unknowns(touched), residual, renew ? jacobian.get() : nullptr);
        const Vector own = factors(touched);
        if (renew)
          *jacobian = own.asDiagonal() * *jacobian * own.asDiagonal();
        return [&, touched, jacobian, support = tape->support, scaled = Vector(own.cwiseProduct(residual))]
        {
          total(touched) += scaled;
          if (renew)
            matrix.add(support, *jacobian);
        };
      });
  sum_over_ranks(total);
  total += ridge.cwiseProduct(unknowns.cwiseQuotient(factors));
  residual_norm = total.norm();
  if (renew)
  {
    inverse.reset();
    inverse = total.allFinite() ? matrix.invert(ridge) : nullptr;
  }
  if (inverse)
    unknowns -= factors.cwiseProduct(inverse->solve(total));
  return inverse != nullptr;
}

Vector WindowedGalerkin::velocities(const Vector &unknowns) const
{
  return sample_velocities(network, unknowns, batches);
}
} // namespace dealnn
