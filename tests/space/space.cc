// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/space/layered.h>
#include <dealnn/space/window_tree.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
/// Windows of several sizes and degrees.
Network::Spaces irregular_windows(const Domain &domain, const Layout &layout, const Step step, Dice &dice)
{
  WindowTree tree(domain, layout, {{}, {}, step}, 2);
  for (int round = 0; round < 5; ++round)
  {
    tree.add_indicators(Points(dice.matrix(3, layout.dimension()).cwiseAbs()), Vector::Ones(3));
    tree.refine(100);
  }
  return tree.spaces();
}

std::vector<Network> networks_of_every_kind()
{
  Dice dice(3);
  std::vector<Network> networks;
  for (const int d : {1, 2, 3})
    for (const int n_components : {1, 3})
    {
      // With several components, the last axis is time and the first is periodic.
      const bool is_flow = n_components > 1 && d > 1;
      const Domain domain(unit_box(is_flow ? d - 1 : d));
      const Layout layout{unit_box(d).box, n_components, is_flow,
                          is_flow ? std::vector{0} : std::vector<int>(),
                          is_flow ? std::vector{1} : std::vector<int>()};
      for (const Step step : {Step::polynomial, Step::tanh})
        networks.emplace_back(irregular_windows(domain, layout, step, dice));
      for (int activation = 0; activation < 6; ++activation)
        for (const bool is_residual : {false, true})
          networks.push_back(Network({std::make_shared<LayeredSpace>(
              layout, Architecture{5, 1 + activation % 3, is_residual, static_cast<Activation>(activation)},
              Vector::LinSpaced(n_components, 2, 3))}));
    }
  for (Network &network : networks)
    network.parameters = 0.7 * dice.matrix(network.parameters.size(), 1);
  return networks;
}

TEST(Space, DerivativesInSpaceMatchDifferences)
{
  Dice dice(4);
  for (const Network &network : networks_of_every_kind())
  {
    const Layout &layout = network.space().layout;
    const int d = layout.dimension(), m = layout.n_components;
    const Points points(dice.matrix(11, d).cwiseAbs());
    const auto by_component = [&](const Points &where, const Channels::Kind kind, const int j)
    {
      const Matrix jet = network.evaluate(where, kind);
      return Matrix(jet.middleCols(j * jet.cols() / m, jet.cols() / m));
    };
    for (int j = 0; j < m; ++j)
    {
      const Matrix hessian = by_component(points, Channels::hessian, j);
      Matrix expected = hessian, laplacian = Matrix::Zero(points.size(), 1);
      expected.col(0) = by_component(points, Channels::value, j);
      for (int axis = 0, column = 1 + d; axis < d; column += d - axis++)
      {
        const Matrix step = 1e-6 * Matrix::Identity(d, d).row(axis).replicate(points.size(), 1);
        const Matrix slopes = (by_component(Points(points.x + step), Channels::gradient, j) -
                               by_component(Points(points.x - step), Channels::gradient, j)) /
                              2e-6;
        expected.col(1 + axis) = slopes.col(0);
        expected.middleCols(column, d - axis) = slopes.rightCols(d - axis);
        laplacian += (layout.has_time && axis == d - 1 ? 0 : 1) * slopes.col(1 + axis);
      }
      EXPECT_LT((hessian - expected).norm(), 1e-6 * hessian.norm()) << network.space().describe();
      EXPECT_LT((by_component(points, Channels::laplacian, j).rightCols(1) - laplacian).norm(),
                1e-6 * hessian.norm())
          << network.space().describe();
    }
  }
}

TEST(Space, DerivativesInTheParametersMatchDifferences)
{
  Dice dice(5);
  for (const Network &network : networks_of_every_kind())
    for (const Channels::Kind kind :
         {Channels::value, Channels::gradient, Channels::laplacian, Channels::hessian})
    {
      const Points points(dice.matrix(11, network.space().layout.dimension()).cwiseAbs());
      const auto tape = network.record(network.parameters, points, kind);
      const Matrix seed = dice.matrix(points.size(), tape->jet.cols());
      const Vector direction = dice.matrix(network.parameters.size(), 1);
      const auto seeded = [&](const double step)
      {
        const Vector moved = network.parameters + step * direction;
        return Vector(network.record(moved, points, kind)->jet.cwiseProduct(seed).rowwise().sum());
      };
      const Vector expected = (seeded(1e-6) - seeded(-1e-6)) / 2e-6;
      std::vector<Index> touched;
      for (const Range &range : tape->support)
        for (Index i = 0; i < range.size; ++i)
          touched.push_back(range.start + i);
      Matrix rows(points.size(), touched.size());
      Vector gradient = Vector::Zero(rows.cols());
      tape->rows(seed, rows);
      tape->add_gradient(seed, gradient);
      EXPECT_LT((rows * direction(touched) - expected).norm(), 1e-6 * expected.norm())
          << network.space().describe();
      EXPECT_LT((rows.colwise().sum().transpose() - gradient).norm(), 1e-12 * gradient.norm())
          << network.space().describe();
    }
}

TEST(Space, WindowsSumToOne)
{
  for (int seed = 0; seed < 12; ++seed)
  {
    Dice dice(seed);
    const Domain domain(unit_box(1 + seed % 3));
    Network network(
        irregular_windows(domain, {domain.box()}, seed % 2 == 0 ? Step::polynomial : Step::tanh, dice));
    network.add_constant(0, 1);
    Matrix jet = network.evaluate(Points(dice.matrix(200, domain.dimension()).cwiseAbs()), Channels::hessian);
    jet.col(0).array() -= 1;
    EXPECT_GT(network.space().widths()[0], 1);
    EXPECT_LT(jet.cwiseAbs().maxCoeff(), 1e-11);
  }
}

TEST(Space, ASavedNetworkReloadsExactly)
{
  Dice dice(6);
  for (const Network &network : networks_of_every_kind())
  {
    const Points points(dice.matrix(9, network.space().layout.dimension()).cwiseAbs());
    EXPECT_EQ(network_from_json(nlohmann::json::parse(to_json(network).dump()))
                  .evaluate(points, Channels::laplacian),
              network.evaluate(points, Channels::laplacian));
  }
}

TEST(Space, OpensFilesOfFormatOne)
{
  const std::string box = R"("lower": [0], "upper": [2], "components": 1, "has_time": false, "periodic": [])";
  const auto value_of = [&](const std::string &piece)
  {
    return network_from_json(nlohmann::json::parse(R"({"format": 1, "dimension": 1, "pieces": [{)" + box +
                                                   ", " + piece + "}]}"))
        .evaluate(Points(Matrix::Constant(1, 1, 1.5)), Channels::value)(0, 0);
  };
  const std::string net =
      R"("type": "shallow", "width": 1, "depth": 1, "activation": "tanh", "output_scales": [2], "parameters": )";
  EXPECT_CLOSE(value_of(net + "[3, -1, 5, 7]"), 2 * (5 * std::tanh(0.5) + 7), 1e-15);
  EXPECT_CLOSE(
      value_of(
          R"("type": "windowed", "step": "polynomial", "windows": [{"lower": [0], "upper": [2], "degree": 1}], "parameters": [1, 2])"),
      1 + std::sqrt(3), 1e-15);
  EXPECT_REFUSED(value_of(net + "[3, -1, 5]"), "3 numbers, not 4");
  EXPECT_REFUSED(network_from_json({{"format", 2}}), "format 1");
}
} // namespace
} // namespace dealnn
