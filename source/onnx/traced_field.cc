// SPDX-License-Identifier: LGPL-2.1-or-later

#include "traced_field.h"

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/scratch.h>
#include <dealnn/formula/derivative.h>

#include <ranges>

namespace dealnn
{
TracedField::TracedField(Trace the_trace, const std::vector<Expression> &outputs, const Channels &channels,
                         const int n_regions)
  : trace(std::move(the_trace)), channels(channels), n_regions(n_regions)
{
  trace.stages.push_back({trace.shortened(outputs), {}, trace.n_registers});
}

bool TracedField::is_smooth() const
{
  constexpr double far = 1e9; // Stands for all of space, with room for products.
  const Enclosures anywhere(channels.dimension, Enclosure::within(-far, far, 1));
  for (int region = 0; region < n_regions; ++region)
    if (std::ranges::any_of(encloser(region, Channels::value)->on(anywhere.data(), nullptr),
                            &Enclosure::may_break))
      return false;
  return true;
}

Program TracedField::compile(const std::vector<Expression> &expressions, const Channels::Kind kind) const
{
  const Channels own{channels.dimension, kind, channels.has_time};
  const int size = own.size();
  // A register becomes one column for each channel.
  std::vector<std::vector<Expression>> jets{
      substitute(expressions,
                 [&](const Expression &node) -> std::optional<Expression>
                 {
                   if (node.operation() != Operation::variable || node.variable().kind != Variable::cached)
                     return std::nullopt;
                   return Variable{Variable::jet, node.variable().index * size};
                 })};
  // Second derivatives of the registers enter linearly, so each term of a sum may take an equal share of
  // theirs.
  const auto along = [&](const int axis, const int second_channel, const double share)
  {
    return [=](const Variable &variable) -> Expression
    {
      if (variable.kind == Variable::coordinate)
        return variable.index == axis ? 1. : 0.;
      const int first_column = variable.index / size * size;
      return variable.index == first_column ? Expression(Variable{Variable::jet, first_column + 1 + axis})
                                            : share * Variable{Variable::jet, first_column + second_channel};
    };
  };
  for (int axis = 0; axis < own.n_first(); ++axis)
    jets.push_back(derivatives(jets[0], along(axis, 0, 0)));
  for (const auto &pairs : own.pairs())
  {
    std::vector<Expression> sums(expressions.size());
    for (const auto &[i, j] : pairs)
    {
      const std::vector<Expression> terms = derivatives(
          jets[1 + i], along(j, static_cast<int>(jets.size()), 1. / static_cast<double>(pairs.size())));
      std::ranges::transform(sums, terms, sums.begin(), std::plus<>());
    }
    jets.push_back(sums);
  }
  std::vector<Expression> columns;
  for (std::size_t i = 0; i < expressions.size(); ++i)
    for (const std::vector<Expression> &channel : jets)
      columns.push_back(channel[i]);
  return Program(columns);
}

const std::vector<Program> &TracedField::programs_for(const Channels::Kind kind) const
{
  std::call_once(compiled.at(kind),
                 [&]
                 {
                   for (const Trace::Stage &stage : trace.stages)
                     programs.at(kind).push_back(compile(stage.inputs, kind));
                 });
  return programs.at(kind);
}

std::optional<Encloser> TracedField::encloser(const int region, const Channels::Kind kind) const
{
  // An operation on enclosures takes as long as so many weights of a product.
  constexpr double weights_per_operation = 12;
  const int size = Channels{channels.dimension, kind, channels.has_time}.size();
  double cost = 0;
  for (const auto &[stage, program] : std::views::zip(trace.stages, programs_for(kind)))
    cost += static_cast<double>(program.size()) +
            size * static_cast<double>(stage.weights.size()) / weights_per_operation;
  const auto on = [=, this](const Enclosure *x, const Enclosure * /*normal*/)
  {
    Enclosures registers, results;
    registers.reserve(std::size_t(size) * trace.n_registers);
    for (const auto &[stage, program] : std::views::zip(trace.stages, programs.at(kind)))
    {
      results = program.enclose({x, nullptr, registers.data()});
      if (stage.weights.size() == 0)
        continue;
      registers.append_range(results);
      const std::size_t first = registers.size();
      registers.resize(first + size * stage.weights.cols());
      for (int channel = 0; channel < size; ++channel)
        for (std::size_t i = first + channel;
             const Enclosure &sum : product(
                 Enclosures(std::from_range, results | std::views::drop(channel) | std::views::stride(size)),
                 stage.weights))
          registers[std::exchange(i, i + size)] = sum;
    }
    const Index n = std::ssize(results) / n_regions, first = is_piecewise() ? region * n : 0;
    return Enclosures(results.begin() + first, results.begin() + first + n);
  };
  return Encloser{on, cost};
}

Matrix TracedField::evaluate(const Points &points, const Channels::Kind kind) const
{
  const std::vector<Program> &own_programs = programs_for(kind);
  constexpr Index for_values = 256, for_jets = 64; // Jets take more of the cache.
  const Index chunk = std::min<Index>(kind == Channels::value ? for_values : for_jets, points.size());
  const Index size = Channels{channels.dimension, kind, channels.has_time}.size(),
              n_columns = size * static_cast<Index>(trace.stages.back().inputs.size()) / n_regions;
  Matrix jet(points.size(), n_columns), results;
  AlignedMatrix registers(chunk * size * trace.n_registers, 1);
  for (Index start = 0; start < points.size(); start += chunk)
  {
    const Index n = std::min(chunk, points.size() - start);
    const Matrix x = points.x.middleRows(start, n);
    for (std::size_t i = 0; i < trace.stages.size(); ++i)
    {
      own_programs[i].run({x.data(), nullptr, registers.data()}, n, results);
      const auto &[inputs, weights, first] = trace.stages[i];
      if (weights.size() == 0)
        continue;
      auto own = Matrix::Map(registers.data() + n * size * first, n * size, weights.rows() + weights.cols());
      own.leftCols(weights.rows()) = Matrix::Map(results.data(), n * size, weights.rows());
      multiply(own.leftCols(weights.rows()), weights, own.rightCols(weights.cols()));
    }
    jet.middleRows(start, n) =
        results.middleCols(is_piecewise() ? points.place.region * n_columns : 0, n_columns);
  }
  return jet;
}
} // namespace dealnn
