// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/theory/power_block.h>

#include <Eigen/LU>
#include <boost/math/special_functions/binomial.hpp>

namespace dealnn
{
namespace
{
/// The factors that make Σ tanh(bias + h t y) the power of y, among the powers first, first + stride, …
std::vector<Exact> quotient(const std::vector<Exact> &nodes, const int first, const int stride,
                            const int power, const Exact &bias, const Exact &h)
{
  const auto n = static_cast<Eigen::Index>(nodes.size());
  ExactMatrix powers(n, n), unit = ExactMatrix::Zero(n, 1);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      powers(i, j) = pow(nodes[j], first + stride * i);
  std::vector<Exact> series;
  tanh_series(bias, power, series);
  unit((power - first) / stride, 0) = 1 / (series[power] * pow(h, power));
  const ExactMatrix factors = solve_exactly(powers, unit);
  return {factors.data(), factors.data() + n};
}
} // namespace

ExactMatrix solve_exactly(const ExactMatrix &a, const ExactMatrix &b)
{
  return a.fullPivLu().solve(b);
}

PowerBlock power_block(const int power, const int m, const Exact &h)
{
  const int n = 3 * m;
  std::vector<Exact> nodes(n);
  for (int j = 0; j < n; ++j)
    nodes[j] = Exact(2 * j - n + 1) / (n - 1);
  const std::vector<Exact> factors = quotient(nodes, 0, 1, power, 0.5, h);
  PowerBlock block{{}, 0, (n - power + 1) / 2 * 2};
  for (int j = 0; j < n; ++j)
    block.neurons.push_back({h * nodes[j], 0.5, factors[j]});
  return block;
}

PowerBlock power_block_2021(const int power, const int m, const Exact &h)
{
  std::vector<Exact> nodes(m);
  for (int j = 0; j < m; ++j)
    nodes[j] = Exact(2 * j + 1) / (2 * m - 1);
  PowerBlock block{{}, power == 0 ? 1 : 0, 2 * m + 1 - (power / 2 * 2 + 1)};
  const std::vector<Exact> odd = quotient(nodes, 1, 2, power / 2 * 2 + 1, 0, h);
  for (const int shift : {0, 1, -1})
    for (int j = 0; j < m; ++j)
    {
      const Exact share =
          power % 2 == 1 ? Exact(shift == 0 ? 1 : 0) : Exact(power == 0 ? 0 : shift) / (2 * (power + 1));
      block.neurons.push_back({h * nodes[j], shift * h * nodes[j], share * odd[j]});
    }
  // An even power is a difference of odd ones, less the lower even powers.
  for (int lower = 0; lower < power && power % 2 == 0; lower += 2)
  {
    const PowerBlock other = power_block_2021(lower, m, h);
    const Exact share = Exact(boost::math::binomial_coefficient<double>(power + 1, lower)) / (power + 1);
    block.constant -= share * other.constant;
    for (std::size_t j = 0; j < block.neurons.size(); ++j)
      block.neurons[j].factor -= share * other.neurons[j].factor;
  }
  return block;
}
} // namespace dealnn
