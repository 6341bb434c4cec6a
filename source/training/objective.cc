// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>

#include <dealnn/domain/domain.h>

#include <dealnn/training/objective.h>

#include <unordered_map>

namespace dealnn
{
namespace
{
/// Replaces the largest subexpressions that depend on the points alone by cached columns, and lists those.
std::vector<Expression> with_cached_data(const std::vector<Expression> &functions,
                                         std::vector<Expression> &data)
{
  std::unordered_map<const void *, Expression> rewritten;
  std::unordered_map<const void *, int> columns;
  const auto operand = [&](const Expression &node) -> Expression
  {
    if (const auto found = rewritten.find(node.identity()); found != rewritten.end())
      return found->second;
    if (node.constant())
      return node;
    const auto [column, is_new] = columns.emplace(node.identity(), data.size());
    if (is_new)
      data.push_back(node);
    return Variable{Variable::cached, column->second};
  };
  for (const Expression &node : sorted_nodes(functions))
  {
    const auto &arguments = node.arguments();
    if (node.operation() == Operation::variable &&
        (node.variable().kind == Variable::jet || node.identity() == Expression(imbalance).identity()))
      rewritten.emplace(node.identity(), node);
    else if (std::any_of(arguments.begin(), arguments.end(), [&](const Expression &argument)
                         { return rewritten.count(argument.identity()) != 0; }))
    {
      std::vector<Expression> operands;
      std::transform(arguments.begin(), arguments.end(), std::back_inserter(operands), operand);
      rewritten.emplace(node.identity(), Expression::apply(node.operation(), operands));
    }
  }
  std::vector<Expression> result;
  std::transform(functions.begin(), functions.end(), std::back_inserter(result), operand);
  return result;
}

/// For work that is this rank's already.
void reduce_own_in_order(const Index n, const std::function<std::function<void()>(Index)> &work)
{
  on_each_rank([&] { reduce_in_order(n, work); });
}

/// Calls `copy(start in the whole, start in the support, size)` for each range.
template<typename Copy>
void for_each_range(const Support &support, const Copy &copy)
{
  Index local = 0;
  for (const Range &range : support)
    copy(range.start, std::exchange(local, local + range.size), range.size);
}
} // namespace

Objective::Objective(Network the_network, const Terms &all_terms) : network(std::move(the_network))
{
  for (const auto &[place, term] : all_terms)
  {
    std::vector<Expression> functions{term.density()}, data;
    if (!functions[0].depends_on(Variable::jet))
      continue;
    has_only_squares = has_only_squares && term.negative_squares.empty() && term.linear.is_zero();
    balances = balances || term.linear.variables().count(imbalance) != 0;
    functions.insert(functions.end(), term.squares.begin(), term.squares.end());
    functions.insert(functions.end(), term.negative_squares.begin(), term.negative_squares.end());
    functions = with_cached_data(functions, data);
    terms.emplace(place, Compiled{term.kind, static_cast<int>(term.squares.size()),
                                  static_cast<int>(term.negative_squares.size()), Program(data),
                                  Program(functions), Differentiated({functions[0]}),
                                  Differentiated({functions.begin() + 1, functions.end()})});
  }
}

void Objective::set_points(const Batches &all)
{
  batches.clear();
  row_starts = {0};
  const auto size_for = [&](const Points &whole)
  {
    const auto term = terms.find(whole.place);
    return term == terms.end() ? 0 : network.space(whole.place.region).batch_size(term->second.kind);
  };
  Batches small = in_batches_of(size_for, all);
  Index n_points = 0;
  for (const Points &points : small)
    n_points += points.size();
  const auto [first_own, last_own] = own_share(n_points);
  Index next = 0;
  for (Points &points : small)
    if (const Index own = std::exchange(next, next + points.size()); own >= first_own && own < last_own)
    {
      const Compiled &term = terms.at(points.place);
      row_starts.push_back(row_starts.back() + points.size() * term.n_squares);
      batches.push_back({std::move(points), &term, {}});
    }
  for_each_index(static_cast<Index>(batches.size()),
                 [&](const Index i) { batches[i].data = batches[i].points.run(batches[i].term->data); });

  n_all_residuals = std::llround(summed_over_ranks(static_cast<double>(row_starts.back())));
  excess = 0;
  if (!balances)
    return;
  double sum = 0, volume = 0;
  for (const Batch &batch : batches)
  {
    const Matrix zero = Matrix::Zero(batch.points.size(), 2 * (Index(1) + batch.points.dimension()));
    sum += batch.term->density
               .seed(0, run(batch.term->density.program, batch, zero), batch.points.weights, zero.cols())
               .col(0)
               .sum();
    volume += batch.points.place.is_interior() ? batch.points.weights.sum() : 0;
  }
  excess = summed_over_ranks(sum) / summed_over_ranks(volume);
}

Matrix Objective::run(const Program &program, const Batch &batch, const Matrix &jet) const
{
  const std::array<double, 3> figures{batch.points.length, batch.points.degree, excess};
  Matrix results;
  program.run({nullptr, nullptr, jet.data(), figures.data(), batch.data.data(), nullptr}, batch.points.size(),
              results);
  return results;
}

void Objective::fill_rows(Tape &tape, const Batch &batch, const int count, MatrixView rows) const
{
  const Matrix results = run(batch.term->roots.program, batch, tape.jet);
  const Vector factors = batch.points.weights.cwiseSqrt();
  for (int i = 0; i < count; ++i)
    tape.rows(batch.term->roots.seed(i, results, factors, tape.jet.cols()),
              rows.middleRows(i * factors.size(), factors.size()));
}

void Objective::add_squares(Tape &tape, const Batch &batch, Matrix &gram) const
{
  const Index n = batch.points.size(), n_positive = batch.term->n_squares,
              n_all = n_positive + batch.term->n_negative;
  AlignedMatrix rows(n * n_all, gram.cols());
  fill_rows(tape, batch, static_cast<int>(n_all), rows);
  add_gram(rows.topRows(n * n_positive), 1, gram);
  add_gram(rows.bottomRows(n * (n_all - n_positive)), -1, gram);
}

Objective::Evaluation Objective::sweep(const Vector &parameters, const bool with_gradient,
                                       BlockMatrix *matrix) const
{
  Evaluation total{0, Vector::Zero(with_gradient ? n_parameters() : 0),
                   Vector(with_gradient ? 0 : row_starts.back())};
  // Neighbouring batches often touch the same parameters, and then share their sums.
  struct Part
  {
    Support support;
    Vector gradient;
    Matrix gram;
  };
  const auto n_batches = static_cast<Index>(batches.size());
  constexpr Index least_groups = 16, largest_group = 8; // Enough groups to keep the threads busy.
  const Index group = std::clamp<Index>(n_batches / least_groups, 1, largest_group);
  reduce_own_in_order(
      (n_batches + group - 1) / group,
      [&](const Index g)
      {
        auto parts = std::make_shared<std::vector<Part>>();
        double value = 0;
        for (Index i = g * group; i < std::min(n_batches, (g + 1) * group); ++i)
        {
          const Batch &batch = batches[i];
          const Compiled &term = *batch.term;
          const Index n = batch.points.size();
          const std::unique_ptr<Tape> tape = network.record(parameters, batch.points, term.kind);
          const Matrix values = run(with_gradient ? term.density.program : term.values, batch, tape->jet);
          value += values.col(0).dot(batch.points.weights);
          if (!with_gradient)
            Matrix::Map(total.residuals.data() + row_starts[i], n, term.n_squares) =
                batch.points.weights.cwiseSqrt().asDiagonal() * values.middleCols(1, term.n_squares);
          if (!with_gradient)
            continue;
          const Index size = size_of(tape->support);
          if (parts->empty() || parts->back().support != tape->support)
            parts->push_back(
                {tape->support, Vector::Zero(size), matrix != nullptr ? Matrix::Zero(size, size) : Matrix()});
          tape->add_gradient(term.density.seed(0, values, batch.points.weights, tape->jet.cols()),
                             parts->back().gradient);
          if (matrix != nullptr)
            add_squares(*tape, batch, parts->back().gram);
        }
        return [&total, matrix, parts, value]
        {
          total.value += value;
          for (const Part &part : *parts)
          {
            for_each_range(part.support, [&](const Index start, const Index local, const Index size)
                           { total.gradient.segment(start, size) += part.gradient.segment(local, size); });
            if (matrix != nullptr)
              matrix->add(part.support, part.gram);
          }
        };
      });
  total.value = summed_over_ranks(total.value);
  sum_over_ranks(total.gradient);
  return total;
}

Objective::Evaluation Objective::evaluate(const Vector &parameters) const
{
  return sweep(parameters, false, nullptr);
}

Objective::Evaluation Objective::differentiate(const Vector &parameters) const
{
  return sweep(parameters, true, nullptr);
}

Objective::Evaluation Objective::assemble(const Vector &parameters, BlockMatrix &matrix) const
{
  return sweep(parameters, true, &matrix);
}

void Objective::jacobian(const Vector &parameters, const Index max_rows, std::optional<AlignedMatrix> &block,
                         const std::function<void()> &use) const
{
  if (batches.empty())
    block.emplace(0, n_parameters());
  for (std::size_t first = 0, last = 0; first < batches.size(); first = last)
  {
    last = std::max<std::size_t>(
        first + 1, std::upper_bound(row_starts.begin(), row_starts.end(), row_starts[first] + max_rows) -
                       row_starts.begin() - 1);
    if (const Index n_rows = row_starts[last] - row_starts[first]; !block || block->rows() != n_rows)
      block.emplace(n_rows, n_parameters());
    for_each_index(static_cast<Index>(last - first),
                   [&](const Index k)
                   {
                     const Batch &batch = batches[first + k];
                     auto rows = block->middleRows(row_starts[first + k] - row_starts[first],
                                                   batch.points.size() * batch.term->n_squares);
                     const std::unique_ptr<Tape> tape =
                         network.record(parameters, batch.points, batch.term->kind);
                     if (size_of(tape->support) == n_parameters())
                       return fill_rows(*tape, batch, batch.term->n_squares, rows);
                     Matrix own(rows.rows(), size_of(tape->support));
                     fill_rows(*tape, batch, batch.term->n_squares, own);
                     rows.setZero();
                     for_each_range(tape->support, [&](const Index start, const Index local, const Index size)
                                    { rows.middleCols(start, size) = own.middleCols(local, size); });
                   });
    use();
  }
}

void Objective::densities(const Vector &parameters,
                          const std::function<void(const Points &, const Vector &)> &use) const
{
  reduce_own_in_order(
      static_cast<Index>(batches.size()),
      [&](const Index i)
      {
        const Batch &batch = batches[i];
        const Vector density =
            run(batch.term->values, batch, network.record(parameters, batch.points, batch.term->kind)->jet)
                .col(0);
        return [&use, &batch, density] { use(batch.points, density.cwiseProduct(batch.points.weights)); };
      });
}
} // namespace dealnn
