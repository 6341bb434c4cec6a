// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/polynomials.h>
#include <dealnn/domain/cell.h>
#include <dealnn/domain/scan.h>
#include <dealnn/domain/shape.h>
#include <dealnn/formula/program.h>

#include <numeric>
#include <queue>

namespace dealnn
{
namespace
{
constexpr int max_splits = 200;

class Scanner
{
public:
  Scanner(const Sampled &functions, const Box &box, const double accuracy)
    : partition(box, 1), functions(functions), accuracy(accuracy), d(box.dimension()),
      rule(gauss_rule(d == 3 ? 16 : 40))
  {
    analysis =
        (legendre_tables(static_cast<int>(rule.points.size()) - 1, rule.points, 0)[0].array().colwise() *
         rule.weights)
            .transpose();
    seeds = unit_samples(Quadrature::monte_carlo, Index(d == 1 ? 4096 : 32768), d, RandomStream());
    seeds = (seeds * (box.upper - box.lower).asDiagonal()).rowwise() + box.lower.transpose();
    at_seeds = functions(Points(seeds));
    at_seeds = at_seeds.array().isFinite().select(at_seeds, 0);
    scales = ((at_seeds.rowwise() - at_seeds.colwise().mean()).colwise().stableNorm() +
              1e-4 * at_seeds.colwise().stableNorm()) /
             std::sqrt(seeds.rows());
    std::vector<Index> rows(seeds.rows());
    std::iota(rows.begin(), rows.end(), 0);
    examine(0, std::move(rows));

    for (int n = 0; n < max_splits && !open.empty(); ++n)
    {
      const Task task = open.top();
      open.pop();
      const double middle = partition[task.leaf].box.centre()[task.axis];
      std::array<std::vector<Index>, 2> halves;
      for (const Index row : task.rows)
        halves.at(seeds(row, task.axis) > middle ? 1 : 0).push_back(row);
      const auto children = partition.split(task.leaf, task.axis, middle);
      examine(children[0], std::move(halves[0]));
      examine(children[1], std::move(halves[1]));
    }
  }

  Partition partition;

private:
  struct Task
  {
    bool operator<(const Task &other) const { return urgency < other.urgency; }

    double urgency;
    int leaf, axis;
    std::vector<Index> rows;
  };

  void examine(const int leaf, std::vector<Index> rows)
  {
    const Box box = partition[leaf].box;
    Grid grid;
    for (int axis = 0; axis < d; ++axis)
      grid.emplace_back(box.lower[axis] + box.side(axis) * rule.points);
    const Matrix values = functions(Points(points_of(grid)));
    const Index n = rule.points.size();

    // Everything is measured by its share in the L² norm, so a small leaf may be rough unless its values are
    // large.
    const double share = std::sqrt(box.volume() / partition[0].box.volume());
    // The largest Legendre coefficient of each degree, a row, along each axis.
    Matrix spectrum = Matrix::Zero(n, d);
    double unseen = 0;
    for (Index f = 0; f < values.cols(); ++f)
    {
      // Formulas need not have values outside the domain.
      if (!values.col(f).allFinite())
        continue;
      const double highest = values.col(f).maxCoeff(), lowest = values.col(f).minCoeff();
      const Array coefficients =
          apply_tensor_product(std::vector<Matrix>(d, analysis), values.col(f)).array().abs();
      scales[f] =
          std::max({scales[f], share * coefficients.tail(coefficients.size() - 1).maxCoeff(), 1e-300});
      const Array sizes = (coefficients - 1e-13 * coefficients.maxCoeff()) / scales[f];
      for (Index i = 0; i < sizes.size(); ++i)
        for (Index axis = 0, rest = i; axis < d; ++axis, rest /= n)
          spectrum(rest % n, axis) = std::max(spectrum(rest % n, axis), sizes[i]);
      for (const Index row : rows)
        unseen = std::max(unseen, (std::abs(at_seeds(row, f) - (highest + lowest) / 2) - (highest - lowest)) /
                                      scales[f]);
    }

    const double threshold = std::max(accuracy, 1e-11) / share;
    Index degree = n - 1;
    while (degree > 0 && spectrum.row(degree).maxCoeff() <= threshold)
      --degree;
    const bool is_resolved = degree < n - 4 && unseen <= threshold;
    partition[leaf].order = static_cast<int>(is_resolved ? degree / 2 + 1 : 8);
    if (is_resolved)
      return;
    int axis = 0;
    const double tail = (spectrum.bottomRows(4).colwise().maxCoeff().transpose().array() *
                         (box.upper - box.lower).array().sqrt())
                            .maxCoeff(&axis);
    if (unseen > threshold || tail == 0)
      (box.upper - box.lower).maxCoeff(&axis);
    const double urgency = share * std::max(unseen, spectrum.bottomRows(4).maxCoeff());
    if (box.side(axis) > 1e4 * partition[0].box.resolution() && urgency > 1e-4 * accuracy)
      open.push({urgency, leaf, axis, std::move(rows)});
  }

  const Sampled &functions;
  double accuracy;
  int d;
  const LineRule &rule;
  Matrix analysis, seeds, at_seeds;
  Vector scales;
  std::priority_queue<Task> open;
};
} // namespace

Partition scan(const Sampled &functions, const Box &box, const double accuracy)
{
  return Scanner(functions, box, accuracy).partition;
}

Partition scan(const std::vector<Expression> &formulas, const Box &box, const double accuracy)
{
  std::vector<Expression> varying;
  for (const Expression &node : sorted_nodes(formulas))
  {
    const auto is_node = [&](const Expression &formula) { return formula.identity() == node.identity(); };
    const bool can_hide = node.operation() == Operation::exp || node.operation() == Operation::select;
    if ((can_hide || std::any_of(formulas.begin(), formulas.end(), is_node)) &&
        node.depends_on(Variable::coordinate) && !node.depends_on(Variable::normal))
    {
      varying.push_back(node);
      // Wider copies of a peak draw the leaves towards it, and keep its flanks from hiding in a large one.
      for (double flattening = 16; node.operation() == Operation::exp && flattening < 1e5; flattening *= 16)
        varying.push_back(Expression::apply(Operation::exp, {node.arguments()[0] / flattening}));
    }
  }
  if (varying.empty() || box.dimension() > 3)
    return {box, 1};
  const Program program(varying);
  return scan([&](const Points &points) { return points.run(program); }, box, accuracy);
}

double jump_on_segment(const std::function<double(double)> &function)
{
  // A jump stands out of the second difference once the interval is short.
  double a = 0, b = 1, fa = function(a), fb = function(b);
  for (int step = 0; step < 40; ++step)
  {
    const double middle = (a + b) / 2, value = function(middle);
    const double left = std::abs(fa + value - 2 * function((a + middle) / 2));
    const double right = std::abs(value + fb - 2 * function((middle + b) / 2));
    (left > right ? b : a) = middle;
    (left > right ? fb : fa) = value;
  }
  return std::abs(fb - fa);
}
} // namespace dealnn
